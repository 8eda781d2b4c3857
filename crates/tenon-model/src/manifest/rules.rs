//! The manifest's `[[rules]]`.

use super::hooks::read_selection;
use crate::reader::{Field, Reader, Table};
use crate::rule::{CommandPattern, PathPattern, Reading, UrlPattern};
use crate::{Code, Diagnostic, Grant, Grants, Kind, Rule, Ruling};

const RULINGS: [&str; 3] = ["deny", "ask", "allow"];

pub(super) fn read(table: &Table<'_>, capabilities: &Grants, reader: &mut Reader) -> Option<Rule> {
    reader.only(table, &[&["match"], &RULINGS[..]].concat());
    let ruling = read_ruling(table, capabilities, reader);
    let example = "match = { kinds = [\"shell\"], command = \"git push*\" }";
    let conditions = reader.require(table, "match", example).and_then(|field| reader.table(field))?;
    reader.only(&conditions, &["tools", "kinds", "command", "path", "url"]);
    let reading = ruling.as_ref().map_or(Reading::Broad, Reading::of);
    let matcher = read_selection(&conditions, reader);
    let commands = read_patterns(conditions.get("command"), |text| CommandPattern::new(text, reading), reader);
    let paths = read_patterns(conditions.get("path"), |text| PathPattern::new(text, reading), reader);
    let urls = read_patterns(conditions.get("url"), |text| UrlPattern::new(text, reading), reader);
    // A guard that seems to be there, and never fires, is worse than none.
    let pitfall = if !paths.is_empty() && (!commands.is_empty() || matcher.kinds == [Kind::Shell]) {
        Some(("a shell line has no `path` that a rule could see", "name the file in `command`, as in \"* .env*\""))
    } else if !commands.is_empty() && !matcher.covers(Kind::Shell) {
        Some(("only a call of the kind shell has a `command`", "add \"shell\" to `kinds`"))
    } else {
        None
    };
    if let Some((message, help)) = pitfall {
        reader.report(&conditions.at, Diagnostic::warning(Code::Rule, message).help(help));
    }
    Some(Rule { defined_at: table.at.clone(), ruling: ruling?, matcher, commands, paths, urls })
}

fn read_ruling(table: &Table<'_>, capabilities: &Grants, reader: &mut Reader) -> Option<Ruling> {
    let given: Vec<&Field<'_>> = RULINGS.iter().filter_map(|key| table.get(key)).collect();
    let [field] = given[..] else {
        let problem = Diagnostic::error(Code::Rule, "a rule needs exactly one of `deny`, `ask` and `allow`");
        reader.report(&table.at, problem.help("write deny = \"Why not.\", ask = \"The question?\" or allow = true"));
        return None;
    };
    match field.key {
        "deny" => reader.parse(field, reason).map(Ruling::Deny),
        "ask" => reader.parse(field, reason).map(Ruling::Ask),
        _ if !reader.boolean(field)? => {
            let problem = Diagnostic::error(Code::Rule, "`allow = false` says nothing");
            reader.report(&field.at, problem.help("to refuse these calls, write deny = \"Why not.\""));
            None
        }
        _ => {
            if !capabilities.allows(&Grant::Approve) {
                let problem = Diagnostic::warning(Code::Rule, "without `approve`, a rule that allows is no opinion");
                reader.report(&field.at, problem.help("add approve = true under [capabilities]; it needs trust"));
            }
            Some(Ruling::Allow)
        }
    }
}

fn read_patterns<T>(
    field: Option<&Field<'_>>,
    parse: impl Fn(&str) -> Result<T, Diagnostic>,
    reader: &mut Reader,
) -> Vec<T> {
    let parse = |text: &str| match text.trim() {
        "" => Err(Diagnostic::error(Code::Rule, "the pattern is empty").help("write one; \"*\" matches anything")),
        text => parse(text),
    };
    field.map(|field| reader.one_or_more(field, parse)).unwrap_or_default()
}

fn reason(text: &str) -> Result<String, Diagnostic> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or_else(|| {
        Diagnostic::error(Code::Rule, "the reason is empty").help("say in a sentence why, and what to do instead")
    })
}
