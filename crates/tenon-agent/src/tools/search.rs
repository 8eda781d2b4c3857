//! `search_files`.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use tenon_model::{Code, Diagnostic};

use super::RESULT_BYTES;
use super::read::is_binary;
use super::walk::{Selection, Skipped};
use super::workspace::Workspace;

const MATCHES_SHOWN: usize = 200;
/// Of a longer line, such as minified code, only the part around the match is shown.
const LINE_BYTES: usize = 400;

#[derive(Deserialize)]
pub(super) struct Input {
    pattern: String,
    literal: bool,
    ignore_case: bool,
    context: usize,
    #[serde(flatten)]
    selection: Selection,
}

struct Search {
    regex: Regex,
    context: usize,
    text: String,
    matches: usize,
    is_cut: bool,
}

pub(super) fn search(
    workspace: &Workspace,
    input: Input,
    may_read: &dyn Fn(&str) -> bool,
) -> Result<String, Diagnostic> {
    let regex = compile(&input)?;
    let mut search = Search { regex, context: input.context, text: String::new(), matches: 0, is_cut: false };
    let (mut binary, mut unread) = (Skipped::default(), Skipped::default());
    let unopened = input.selection.walk(workspace, |path| {
        match workspace.to_read(path).and_then(|file| file.read()) {
            // Text in UTF-16 starts with one of these, and no pattern would match it.
            Ok(bytes) if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") => unread.add(path),
            // Most files hold no match, and one pass over a whole file is much quicker than one for each line. A file
            // that is refused gets no note, since that would tell that it matches.
            Ok(bytes) if !search.regex.is_match(without_mark(&bytes)) || !may_read(path) => {}
            Ok(bytes) if is_binary(&bytes) => binary.add(path),
            Ok(bytes) => return search.through(path, without_mark(&bytes)),
            Err(_) => unread.add(path),
        }
        ControlFlow::Continue(())
    })?;
    let Search { text, matches, is_cut, .. } = search;
    let lines = [
        Some(text.strip_suffix('\n').map_or_else(|| input.selection.nothing("matching lines"), str::to_owned)),
        is_cut.then(|| format!("[Cut after {matches} matches. Narrow `pattern`, `path` or `glob` to see the rest.]")),
        binary.note("Binary files that match"),
        unread.note("Not searched, being unreadable, too large, UTF-16, or a link to a folder or out of the workspace"),
        unopened.note("Could not be opened"),
    ];
    Ok(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

impl Search {
    fn through(&mut self, path: &str, bytes: &[u8]) -> ControlFlow<()> {
        let (mut before, mut after) = (VecDeque::new(), 0);
        for (number, line) in (1..).zip(bytes.split_inclusive(|byte| *byte == b'\n')) {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if let Some(found) = self.regex.find(line) {
                if self.matches == MATCHES_SHOWN || self.text.len() > RESULT_BYTES {
                    self.is_cut = true;
                    return ControlFlow::Break(());
                }
                before.drain(..).for_each(|(number, line)| self.show(path, '-', number, line, 0));
                self.show(path, ':', number, line, found.start());
                self.matches += 1;
                after = self.context;
            } else if after > 0 {
                self.show(path, '-', number, line, 0);
                after -= 1;
            } else {
                before.push_back((number, line));
                before.drain(..before.len().saturating_sub(self.context));
            }
        }
        ControlFlow::Continue(())
    }

    fn show(&mut self, path: &str, mark: char, number: usize, line: &[u8], focus: usize) {
        let start = focus.saturating_sub(LINE_BYTES / 4).min(line.len().saturating_sub(LINE_BYTES));
        let end = line.len().min(start + LINE_BYTES);
        let [opening, closing] = [start > 0, end < line.len()].map(|is_cut| if is_cut { "…" } else { "" });
        let text = String::from_utf8_lossy(&line[start..end]);
        self.text.push_str(&format!("{path}{mark}{number}{mark}{opening}{text}{closing}\n"));
    }
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn compile(input: &Input) -> Result<Regex, Diagnostic> {
    let pattern = if input.literal { &regex::escape(&input.pattern) } else { &input.pattern };
    let built = RegexBuilder::new(pattern).case_insensitive(input.ignore_case).multi_line(true).crlf(true).build();
    if input.pattern.contains('\n') {
        return Err(Diagnostic::error(Code::InvalidInput, "the pattern holds a line break, and no line does")
            .help("search for one of its lines, with `context`"));
    }
    built.map_err(|error| {
        Diagnostic::error(Code::InvalidInput, "the pattern is not a regular expression")
            .detail(error.to_string())
            .help("put \\ before any of ( ) [ ] { } . * + ? that you mean as it is, or set `literal`")
    })
}
