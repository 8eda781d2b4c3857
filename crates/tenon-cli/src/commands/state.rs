//! `tenon state export` and `import`.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, IsTerminal};
use std::path::Path;

use tenon_host::Host;
use tenon_model::{Code, Diagnostic};

use crate::approval;
use crate::arguments::{Export, Import};
use crate::output::{Reply, count};

pub(super) async fn export(Export { id, out, .. }: &Export, host: &Host) -> Result<Reply, Diagnostic> {
    let Some(path) = out else {
        host.export_state(id, &mut BufWriter::new(std::io::stdout().lock())).await?;
        return Ok(Reply::silent());
    };
    // An export that fails must not take the place of a good one.
    let unwritten = |error: std::io::Error| Diagnostic::io("write", path, &error);
    let staged =
        tempfile::NamedTempFile::new_in(Path::new(".").join(path.parent().unwrap_or(path))).map_err(unwritten)?;
    let rows = host.export_state(id, &mut BufWriter::new(staged.as_file())).await?;
    staged.as_file().sync_all().and_then(|()| Ok(staged.persist(path)?)).map_err(unwritten)?;
    Ok(Reply::line(format!("Exported {} to {}.", count(rows as usize, "row"), path.display())).field("rows", rows))
}

pub(super) async fn import(Import { id, file, .. }: &Import, host: &Host, yes: bool) -> Result<Reply, Diagnostic> {
    let path = file.as_ref().filter(|path| path.as_os_str() != "-");
    let file = path.map(|path| File::open(path).map_err(|error| Diagnostic::io("read", path, &error))).transpose()?;
    let question = format!("Replace the state that {id} has here? A backup is made first.");
    if !yes && host.has_stored_state(id).await? && !(std::io::stdin().is_terminal() && approval::confirm(&question)) {
        let message = format!("{id} has state here, and replacing it was not approved");
        return Err(Diagnostic::error(Code::NotApproved, message).help("answer yes at a terminal, or pass --yes"));
    }
    let mut source: Box<dyn BufRead> = match file {
        Some(file) => Box::new(BufReader::new(file)),
        None => Box::new(std::io::stdin().lock()),
    };
    let rows = host.import_state(id, &mut source).await?;
    Ok(Reply::line(format!("Imported {} into {id}.", count(rows as usize, "row"))).field("rows", rows))
}
