//! The manifest's `[mcp.NAME]`: MCP servers, whose tools become the extension's.

use url::Url;

use super::tools::program_problem;
use crate::reader::{Field, Reader, Table};
use crate::{
    Blank, Code, CommandLine, Diagnostic, Endpoint, Grant, Grants, Invocation, Location, Stencil, variable_name,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    /// The tools to take, by the server's own names. `None` takes all.
    pub only: Option<Vec<String>>,
    pub except: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio(Invocation),
    Http { url: Stencil, headers: Vec<(String, Stencil)> },
}

const OF_STDIO: [&str; 3] = ["command", "env", "cwd"];
const OF_HTTP: [&str; 2] = ["url", "headers"];

impl Server {
    pub fn takes(&self, tool: &str) -> bool {
        let has_it = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.only.as_ref().is_none_or(has_it) && !has_it(&self.except)
    }

    pub fn invocation(&self) -> Option<&Invocation> {
        if let Transport::Stdio(invocation) = &self.transport { Some(invocation) } else { None }
    }

    /// Where a URL leads. Refuses one with a password, since a package is no place for it.
    pub fn endpoint(url: &str) -> Result<Endpoint, Diagnostic> {
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let plain = parsed.filter(|url| url.username().is_empty() && url.password().is_none());
        plain.as_ref().and_then(Endpoint::of).ok_or_else(|| {
            Diagnostic::error(Code::ManifestValue, "the server's URL is not an http or https URL without credentials")
                .help("write one such as https://example.com/mcp, and put a token into a header")
        })
    }
}

pub(super) fn read(field: &Field<'_>, capabilities: &Grants, reader: &mut Reader) -> Option<Server> {
    let table = reader.table(field)?;
    let mut server = Parts { table: &table, capabilities, reader };
    let (keys, transport) = match (table.get("command"), table.get("url")) {
        (Some(command), None) => (&OF_STDIO[..], server.stdio(command)),
        (None, Some(url)) => (&OF_HTTP[..], server.http(url)),
        _ => {
            let problem = Diagnostic::error(Code::ManifestKey, "a server needs exactly one of `command` and `url`");
            reader.report(&table.at, problem.help("add command = [\"node\", \"{{package}}/server.js\"], or its URL"));
            return None;
        }
    };
    reader.only(&table, &[keys, &["tools"]].concat());
    let only = table.get("tools").and_then(|field| reader.strings(field));
    Some(Server { name: field.key.to_owned(), transport: transport?, only, except: Vec::new() })
}

struct Parts<'a> {
    table: &'a Table<'a>,
    capabilities: &'a Grants,
    reader: &'a mut Reader,
}

impl Parts<'_> {
    fn stdio(&mut self, command: &Field<'_>) -> Option<Transport> {
        let words = self.reader.strings(command)?;
        if let Some(problem) = program_problem(&CommandLine::new(&words), self.capabilities) {
            self.reader.report(&command.at, problem);
        }
        let (program, arguments) = words.split_first()?;
        let arguments = arguments.iter().map(|text| self.stencil(text, &command.at, None)).collect();
        let cwd = self.table.get("cwd").and_then(|field| Some((self.reader.string(field)?, &field.at)));
        let cwd = cwd.map(|(text, at)| self.stencil(text, at, None));
        Some(Transport::Stdio(Invocation { program: program.clone(), arguments, env: self.pairs("env", None), cwd }))
    }

    fn http(&mut self, field: &Field<'_>) -> Option<Transport> {
        let text = self.reader.string(field)?;
        let url = self.stencil(text, &field.at, None);
        let endpoint = self.reader.keep(&field.at, Server::endpoint(text))?;
        self.require(&Grant::Net(endpoint.clone()), &field.at);
        Some(Transport::Http { url, headers: self.pairs("headers", Some(&endpoint)) })
    }

    fn pairs(&mut self, key: &str, to: Option<&Endpoint>) -> Vec<(String, Stencil)> {
        let table = self.table.get(key).and_then(|field| self.reader.table(field));
        let pair = |field: &Field<'_>| {
            if to.is_none() {
                self.reader.keep(&field.at, variable_name(field.key))?;
            }
            let text = self.reader.string(field)?;
            Some((field.key.to_owned(), self.stencil(text, &field.at, to)))
        };
        table.iter().flat_map(|table| &table.fields).filter_map(pair).collect()
    }

    /// `to` is the host that gets it, if it is a header.
    fn stencil(&mut self, text: &str, at: &Location, to: Option<&Endpoint>) -> Stencil {
        let stencil = Stencil::of_manifest(text);
        let refuse = |message: String, help: String| Diagnostic::error(Code::Placeholder, message).help(help);
        for name in CommandLine::new(&[text.to_owned()]).inputs().filter(|it| !["workspace", "data"].contains(it)) {
            let help = "a server takes {{package}}, {{workspace}}, {{data}}, {{env:NAME}} and {{secret:NAME}}";
            self.reader.report(at, refuse(format!("{{{{{name}}}}} stands for nothing in a server"), help.to_owned()));
        }
        for blank in stencil.blanks() {
            match (blank, to) {
                (Blank::Variable { name, .. }, _) => self.require(&Grant::Env(name.clone()), at),
                (Blank::Secret { name, .. }, None) => {
                    let help = format!("a program gets it as a variable: list {name} under both `secrets` and `env`");
                    self.reader.report(at, refuse(format!("the secret {name} can go only into a header"), help));
                }
                (Blank::Secret { name, .. }, Some(to))
                    if !self.capabilities.secret_hosts(name).iter().any(|host| host.covers(to)) =>
                {
                    let help = format!("add secrets.{name} = [\"{to}\"] under [capabilities]");
                    self.reader.report(at, refuse(format!("the secret {name} is not for {to}"), help));
                }
                _ => {}
            }
        }
        stencil
    }

    fn require(&mut self, needed: &Grant, at: &Location) {
        if let Err(problem) = self.capabilities.require(needed) {
            self.reader.report(at, Diagnostic { code: Code::Capability, ..problem });
        }
    }
}
