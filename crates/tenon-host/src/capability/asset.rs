//! `ctx.asset`: the files of the extension's own package, which need no grant.

use tenon_model::limits::PAYLOAD_BYTES;
use tenon_model::{Code, Diagnostic, RelativePath};

use crate::call::Scope;
use crate::worker::Answer;

impl Scope<'_> {
    pub(crate) fn asset(&self, path: &str) -> Result<Answer, Diagnostic> {
        self.member.extension.check_files(&self.roster.runtime.home)?;
        let package = &self.member.extension.package().folder;
        let outside = || {
            Diagnostic::error(Code::NotGranted, format!("{path:?} is not a file of the package"))
                .help("name it from the package's folder, or use ctx.files for the workspace")
        };
        let path = RelativePath::new(path).ok_or_else(outside)?;
        // The package may lie in Tenon's home. But where the home lies in the package, it is no part of it.
        let real = package.path().join(&path).canonicalize().unwrap_or_default();
        let homes = self.roster.runtime.home.folders();
        if homes.iter().any(|home| home.starts_with(package.path()) && real.starts_with(home)) {
            return Err(outside());
        }
        Ok(Answer::default().blob(package.read(path.as_ref(), PAYLOAD_BYTES)?))
    }
}
