//! Writes a package as an Agent Plugin, a format that carries skills and MCP servers and nothing else.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use tenon_model::review::{Outline, PartKind};
use tenon_model::{Blank, Code, Diagnostic, Format, Server, Skill, Stencil, Transport};

use super::about::SCHEMAS;
use crate::{Contents, File, FileKind, Package};

impl Package {
    /// The plugin's files, and a warning for all that it goes without. `contents` are the package's own.
    pub fn as_agent_plugin(
        &self,
        contents: &Contents,
        outline: &Outline,
    ) -> Result<(Contents, Vec<Diagnostic>), Diagnostic> {
        let (mut servers, mut warnings) = (Map::new(), left_behind(outline));
        for server in &self.manifest.servers {
            match describe(server) {
                Ok(entry) => drop(servers.insert(server.name.clone(), entry)),
                Err(what) => warnings.push(not_carried(format!("the MCP server {}, which needs {what}", server.name))),
            }
        }
        if servers.is_empty() && self.guidance.skills.is_empty() {
            let problem =
                Diagnostic::error(Code::Unsupported, "the package has nothing that an Agent Plugin can carry");
            let lacking = warnings.iter().map(|it| it.message.as_str()).collect::<Vec<_>>().join("\n");
            return Err(problem
                .detail(lacking)
                .help("leave --format out; `tenon connect` brings all of it to other agents"));
        }
        let needs_all = servers.values().any(|entry| entry["type"] == "stdio");
        let mut files = BTreeMap::new();
        for (path, File { kind, bytes }) in contents.paths().filter_map(|path| Some((path, contents.get(path)?))) {
            let is_about = !path.contains('/') && ["LICEN", "README", "NOTICE"].iter().any(|it| path.starts_with(it));
            let is_read = Format::ALL.iter().any(|it| it.manifest() == path || it.catalogue() == Some(path))
                || path == "mcp.json"
                || path.starts_with("skills/");
            let in_skills = self.guidance.skills.iter().filter_map(|skill| {
                let below =
                    if skill.folder.as_str() == "." { path } else { path.strip_prefix(&format!("{}/", skill.folder))? };
                Some(format!("skills/{}/{below}", portable(&skill.name)))
            });
            let places = in_skills.chain((is_about || (needs_all && !is_read)).then(|| path.to_owned()));
            files.extend(places.map(|place| (place, File { kind: *kind, bytes: bytes.clone() })));
        }
        let mut add =
            |path: String, text: String| files.insert(path, File { kind: FileKind::Plain, bytes: text.into_bytes() });
        // Clients skip a skill whose name is not its folder's, or that has no description.
        for Skill { name, description, body, .. } in &self.guidance.skills {
            let name = portable(name);
            let path = format!("skills/{name}/{}", Skill::FILE);
            add(path, format!("---\nname: {name}\ndescription: {}\n---\n\n{body}\n", json!(description)));
        }
        add("plugin.json".to_owned(), format!("{:#}\n", self.plugin_manifest()));
        if !servers.is_empty() {
            let schema = format!("{SCHEMAS}1.0.0/mcp.schema.json");
            add("mcp.json".to_owned(), format!("{:#}\n", json!({ "$schema": schema, "mcpServers": servers })));
        }
        let mut plugin = Contents::default();
        files.into_iter().try_for_each(|(path, file)| plugin.insert(path.as_bytes(), file))?;
        Ok((plugin.finish()?, warnings))
    }

    fn plugin_manifest(&self) -> Value {
        let manifest = &self.manifest;
        let mut fields = json!({
            "$schema": format!("{SCHEMAS}1.0.0/plugin.schema.json"),
            "name": portable(manifest.id.name()),
            "version": manifest.version,
            "description": manifest.description,
            "author": { "name": manifest.id.publisher() },
            "license": manifest.license,
            "repository": manifest.repository,
            "keywords": manifest.keywords,
        });
        fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, it| !it.is_null() && *it != json!([])));
        fields
    }
}

/// Fails with what the format has no way to say.
fn describe(server: &Server) -> Result<Value, &'static str> {
    let text = |stencil: &Stencil| {
        stencil.fill(|blank| match (blank, &server.transport) {
            (Blank::Package, Transport::Stdio(_)) => Ok("${PLUGIN_ROOT}".to_owned()),
            (Blank::Data, Transport::Stdio(_)) => Ok("${PLUGIN_DATA}".to_owned()),
            (Blank::Variable { .. } | Blank::Secret { .. }, _) => Err("a variable or a secret"),
            _ => Err("the path of a folder that the format has no name for"),
        })
    };
    let pairs = |pairs: &[(String, Stencil)]| {
        let own = pairs.iter().filter(|(name, _)| !name.starts_with("PLUGIN_") && !name.starts_with("CLAUDE_P"));
        own.map(|(name, value)| Ok((name.clone(), text(value)?))).collect::<Result<Value, &'static str>>()
    };
    if server.only.is_some() || !server.except.is_empty() {
        return Err("a list of tools");
    }
    Ok(match &server.transport {
        Transport::Stdio(it) => {
            let arguments = it.arguments.iter().map(text).collect::<Result<Vec<String>, &str>>()?;
            let mut entry =
                json!({ "type": "stdio", "command": it.program, "args": arguments, "env": pairs(&it.env)? });
            if let Some(cwd) = &it.cwd {
                entry["cwd"] =
                    Some(text(cwd)?).filter(|it| it.starts_with('$')).ok_or("a folder in the workspace")?.into();
            }
            entry
        }
        Transport::Http { url, headers } => {
            json!({ "type": "streamable-http", "url": text(url)?, "headers": pairs(headers)? })
        }
    })
}

fn left_behind(outline: &Outline) -> Vec<Diagnostic> {
    let parts = outline.parts.iter().filter(|part| !matches!(part.kind, PartKind::Skill | PartKind::Server));
    parts.map(|part| not_carried(format!("the {} {}", part.kind, part.name).trim_end().to_owned())).collect()
}

fn not_carried(what: String) -> Diagnostic {
    Diagnostic::warning(Code::Unsupported, format!("an Agent Plugin cannot carry {what}"))
}

/// Small letters and digits, with single hyphens between them.
fn portable(name: &str) -> String {
    let lower = name.to_lowercase();
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
