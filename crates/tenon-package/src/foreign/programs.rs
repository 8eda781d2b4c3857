//! Turns the commands of hooks and servers into programs to start, and proposes the grants that those need.

use std::io::Read;

use tenon_model::{Blank, Diagnostic, Grant, Invocation, RelativePath, Server, Stencil, Stroke};

use super::line::Line;
use super::variables::name_of;
use super::{Import, files, malformed};

const ON_PATH: [&str; 3] = ["/bin/", "/usr/bin/", "/usr/local/bin/"];

impl Import {
    /// A line that is one command is started as that, and any other by `bash`.
    pub(super) fn invocation_of_line(&mut self, text: &str) -> Result<Invocation, Diagnostic> {
        let text = text.replace("${/}", "/").replace("${pathSeparator}", "/");
        let line = Line::new(&text, |rest| self.leading_in_line(rest))?;
        let stencil = |word: &String| {
            Stencil::parse(word, |rest| {
                let mark = rest.chars().next()?;
                Some((Stroke::Blank(line.value(mark)?.clone()), &rest[mark.len_utf8()..]))
            })
        };
        if let Some(words) = line.words() {
            return self.invocation(words.iter().map(stencil).collect());
        }
        let scripts = line.first_words().into_iter().filter_map(|word| self.own_file(&stencil(&word)).ok()?);
        let interpreters: Vec<String> =
            scripts.filter_map(|file| self.interpreter(&file)?.into_iter().next()).collect();
        self.propose_programs(line.programs().into_iter().chain(interpreters), [text.as_str()]);
        self.invocation(["bash", "-c", &line.script(|_, blank| name_of(blank))].map(Stencil::from).into())
    }

    /// `run` names programs on `PATH`. So a script of the package's is handed to the interpreter that it names, and
    /// any other path to `sh`, which starts it.
    pub(super) fn invocation(&mut self, mut words: Vec<Stencil>) -> Result<Invocation, Diagnostic> {
        let first =
            words.first().filter(|it| it.literal() != Some("")).ok_or_else(|| malformed("the command is empty"))?;
        let by_shell = || ["sh", "-c", "exec \"$0\" \"$@\""].map(str::to_owned).to_vec();
        let on_path =
            first.literal().map(without_folder).filter(|it| Grant::scoped("run", it).is_ok()).map(str::to_owned);
        let mut start = match (self.own_file(first)?, on_path) {
            (Some(file), _) => {
                words[0] = in_package(&file);
                self.interpreter(&file).unwrap_or_else(by_shell)
            }
            (None, Some(name)) => {
                words.remove(0);
                vec![name]
            }
            (None, None) => by_shell(),
        };
        let program = start.remove(0);
        let arguments: Vec<Stencil> = start.iter().map(|word| word.as_str().into()).chain(words).collect();
        let texts: Vec<String> = arguments.iter().map(Stencil::to_string).collect();
        self.propose_programs([program.clone()], texts.iter().map(String::as_str));
        Ok(Invocation { program, arguments, env: self.environment(), cwd: None })
    }

    /// `texts` are searched for the hosts that the programs are to reach.
    pub(super) fn propose_programs<'a>(
        &mut self,
        programs: impl IntoIterator<Item = String>,
        texts: impl IntoIterator<Item = &'a str>,
    ) {
        let words =
            texts.into_iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || "'\"=;|(),".contains(c)));
        let hosts = words.filter_map(|word| Server::endpoint(&word[word.find("http")?..]).ok());
        let hosts = hosts.filter(|it| it.host().chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c)));
        let programs = programs.into_iter().filter_map(|name| Grant::scoped("run", &name).ok());
        programs.chain(hosts.map(Grant::Net)).for_each(|grant| self.manifest.capabilities.request(grant));
    }

    /// The file of the package's that a command's first word names, if it names one.
    fn own_file(&self, word: &Stencil) -> Result<Option<RelativePath>, Diagnostic> {
        match word.strokes() {
            [Stroke::Blank(Blank::Package), Stroke::Text(path)] => RelativePath::new(path.trim_start_matches('/'))
                .map(Some)
                .ok_or_else(|| files::leads_out(&word.to_string())),
            [Stroke::Text(path)] if path.starts_with("../") => Err(files::leads_out(path)),
            [Stroke::Text(path)] if path.contains('/') => Ok(RelativePath::new(path).filter(|path| self.has(path))),
            _ => Ok(None),
        }
    }

    /// The words of a script's `#!` line.
    fn interpreter(&self, file: &RelativePath) -> Option<Vec<String>> {
        let mut head = Vec::new();
        let opened = self.folder.handle().is_file(file).then(|| self.folder.handle().open(file).ok())??;
        opened.take(256).read_to_end(&mut head).ok()?;
        let head = String::from_utf8_lossy(&head);
        let words = head.strip_prefix("#!")?.lines().next()?.split_whitespace().map(without_folder);
        let words: Vec<String> = words.skip_while(|word| ["env", "-S"].contains(word)).map(str::to_owned).collect();
        words.first().is_some_and(|name| !name.contains(['/', '='])).then_some(words)
    }
}

pub(super) fn in_package(path: &RelativePath) -> Stencil {
    let below = (*path != RelativePath::root()).then(|| Stroke::Text(format!("/{path}")));
    [Stroke::Blank(Blank::Package)].into_iter().chain(below).collect()
}

fn without_folder(program: &str) -> &str {
    ON_PATH.iter().find_map(|folder| program.strip_prefix(folder)).unwrap_or(program)
}
