//! What `verify` proves.

use serde_json::{Value, json};
use tenon_model::{Code, Diagnostic, MANIFEST_FILE};
use tenon_package::{Contents, File, FileKind};

use super::Verifier;
use super::machine::{Machine, error_of};

type Outcome = Result<(), Diagnostic>;

pub struct Proof {
    pub name: &'static str,
    pub claim: &'static str,
    pub prove: fn(&Verifier) -> Outcome,
}

impl Proof {
    pub const ALL: [Self; 12] = [
        Self { name: "validate", claim: "it passes `check`", prove: |verifier| verifier.contract().map(drop) },
        Self { name: "refuse", claim: "a broken copy is refused, and leaves no trace", prove: refuse },
        Self {
            name: "copy",
            claim: "it installs as a copy",
            prove: |verifier| install(verifier, &["--copy"], "copied"),
        },
        Self { name: "link", claim: "it installs as a link", prove: |verifier| install(verifier, &[], "linked") },
        Self { name: "discover", claim: "a fresh process lists exactly its contributions", prove: discover },
        Self { name: "deny", claim: "a denied call does not run", prove: deny },
        Self { name: "test", claim: "its tests pass", prove: test },
        Self { name: "disable", claim: "`disable` withdraws it, and `enable` brings it back", prove: disable },
        Self { name: "precedence", claim: "a project's copy hides the user's", prove: precedence },
        Self { name: "doctor", claim: "`doctor` passes it, and finds it out once it is damaged", prove: doctor },
        Self { name: "remove", claim: "`remove` takes it away, and spares its folder", prove: remove },
        Self { name: "archive", claim: "its archive installs with nothing else at hand", prove: archive },
    ];
}

const WATCHDOG: &str = "[extension]\nid = \"verify.watchdog\"\nversion = \"1.0.0\"\napi = \"1.0\"\n\
                        description = \"Denies every call.\"\n[[rules]]\nmatch = {}\ndeny = \"No.\"\n";

fn refuse(verifier: &Verifier) -> Outcome {
    let machine = Machine::new(verifier)?;
    let path = pack(verifier, &machine, "broken.tar.gz")?;
    let unwritten = |error| Diagnostic::io("write", path.as_ref(), &error);
    let mut contents = Contents::from_archive(std::fs::File::open(&path).map_err(unwritten)?)?;
    let manifest = contents.get(MANIFEST_FILE).map(|file| file.bytes.clone()).unwrap_or_default();
    contents.remove(MANIFEST_FILE.as_ref());
    let bytes = [&manifest[..], b"\n[tools.\"not.a.name\"]\n"].concat();
    contents.insert(MANIFEST_FILE.as_bytes(), File { kind: FileKind::Plain, bytes })?;
    std::fs::File::create(&path).and_then(|file| contents.write_archive(file)).map_err(unwritten)?;
    expect("whether the broken copy was added", &machine.run(&["add", &path])?["ok"], &json!(false))?;
    let traces =
        ["workspace/tenon.toml", "workspace/tenon.lock", &format!("home/cache/packages/{}", contents.digest().hex())];
    expect("what it left", &json!(Vec::from_iter(traces.iter().filter(|it| machine.path(it).exists()))), &json!([]))?;
    expect("the list", &json!(machine.listed()?), &json!([]))
}

fn install(verifier: &Verifier, options: &[&str], mode: &str) -> Outcome {
    let machine = installed(verifier, options)?;
    expect("its mode", &each(&machine.listed()?, "mode"), &json!([mode]))?;
    expect("its status", &each(&machine.listed()?, "status"), &json!(["active"]))?;
    machine.succeed(&["sync", "--locked", "--offline"]).map(drop)
}

fn discover(verifier: &Verifier) -> Outcome {
    has_contributions(verifier, &installed(verifier, &["--copy"])?)
}

/// A package without a tool has the agent's own put to the test, which a guard of its own must not let through.
fn deny(verifier: &Verifier) -> Outcome {
    let machine = installed(verifier, &["--copy"])?;
    machine.write("watchdog/extension.toml", WATCHDOG)?;
    machine.succeed(&["add", "../watchdog", "--user"])?;
    let own = json!({ "name": "write_file", "input": { "const": { "path": "written", "content": "" } } });
    for tool in list(&verifier.contract()?["tools"]).iter().chain([&own]) {
        let (name, input) = (tool["name"].as_str().unwrap_or_default(), example(&tool["input"]).to_string());
        match error_of(&machine.run(&["call", name, &input])?).map(|problem| problem.code) {
            Some(Code::Denied) => {
                let log = machine.succeed(&["log", &verifier.id])?;
                let done = list(&log["entries"]).iter().filter(|it| it["outcome"] == "ok" && it["action"] != "added");
                return expect("what it did", &done.cloned().collect(), &json!([])).and(expect(
                    "whether the file was written",
                    &machine.path("workspace/written").exists().into(),
                    &false.into(),
                ));
            }
            // No input could be made up that gets as far as the guards.
            Some(Code::InvalidInput) => {}
            other => return expect(&format!("the outcome of {name}"), &json!(other), &json!(Code::Denied)),
        }
    }
    Err(Diagnostic::error(Code::ProofFailed, "no call reached the guards"))
}

/// Only code has to have tests.
fn test(verifier: &Verifier) -> Outcome {
    match Machine::new(verifier)?.succeed(&["test", &verifier.folder]) {
        Err(problem) if problem.code == Code::NoTests && problem.file.is_none() && verifier.has_nothing_to_test => {
            Ok(())
        }
        outcome => outcome.map(drop),
    }
}

fn disable(verifier: &Verifier) -> Outcome {
    let machine = installed(verifier, &["--copy"])?;
    machine.succeed(&["disable", &verifier.id])?;
    expect("its status", &each(&machine.listed()?, "status"), &json!(["disabled"]))?;
    expect("the tools on offer", &machine.served_tools()?, &json!([]))?;
    machine.succeed(&["enable", &verifier.id])?;
    has_contributions(verifier, &machine)
}

fn precedence(verifier: &Verifier) -> Outcome {
    let machine = installed(verifier, &["--copy", "--user"])?;
    machine.add(&verifier.folder, &[])?;
    expect("the scopes", &each(&machine.listed()?, "scope"), &json!(["user", "project"]))?;
    expect("their statuses", &each(&machine.listed()?, "status"), &json!(["shadowed", "active"]))?;
    machine.succeed(&["remove", &verifier.id])?;
    expect("the scope that is left", &each(&machine.listed()?, "scope"), &json!(["user"]))?;
    has_contributions(verifier, &machine)
}

fn doctor(verifier: &Verifier) -> Outcome {
    let machine = installed(verifier, &["--copy"])?;
    machine.succeed(&["doctor"])?;
    let hash = each(&machine.listed()?, "hash");
    machine.write(
        &format!("home/cache/packages/{}/planted", hash[0].as_str().unwrap_or_default().trim_start_matches("sha256:")),
        "",
    )?;
    expect(
        "what it found",
        &json!(error_of(&machine.run(&["doctor"])?).map(|it| it.code)),
        &json!(Code::HashMismatch),
    )?;
    expect("its status", &each(&machine.listed()?, "status"), &json!(["broken"]))
}

fn remove(verifier: &Verifier) -> Outcome {
    let machine = installed(verifier, &[])?;
    machine.succeed(&["remove", &verifier.id])?;
    expect("the list", &json!(machine.listed()?), &json!([]))?;
    expect("the tools on offer", &machine.served_tools()?, &json!([]))?;
    machine.succeed(&["show", &verifier.folder]).map(drop)
}

/// Its tests count too, as a registry runs them from the archive.
fn archive(verifier: &Verifier) -> Outcome {
    let (packer, machine) = (Machine::new(verifier)?, Machine::new(verifier)?);
    let (first, second) = (pack(verifier, &packer, "first.tar.gz")?, pack(verifier, &packer, "second.tar.gz")?);
    expect(
        "whether it packs to the same bytes twice",
        &(std::fs::read(&first).ok() == std::fs::read(second).ok()).into(),
        &true.into(),
    )?;
    machine.add(&first, &[])?;
    drop(packer);
    has_contributions(verifier, &machine)?;
    let hash = each(&machine.listed()?, "hash");
    let copy = format!("../home/cache/packages/{}", hash[0].as_str().unwrap_or_default().trim_start_matches("sha256:"));
    let has_tests = machine.path("workspace").join(&copy).join("tests").is_dir();
    match has_tests.then(|| machine.succeed(&["test", &copy])) {
        Some(Err(problem)) if problem.code != Code::NoTests => Err(problem.within("from the archive")),
        _ => Ok(()),
    }
}

fn installed<'a>(verifier: &'a Verifier, options: &[&str]) -> Result<Machine<'a>, Diagnostic> {
    let machine = Machine::new(verifier)?;
    machine.add(&verifier.folder, options).map(|()| machine)
}

fn pack(verifier: &Verifier, machine: &Machine<'_>, name: &str) -> Result<String, Diagnostic> {
    let path = machine.path(name).to_string_lossy().into_owned();
    machine.succeed(&["pack", &verifier.folder, "--out", &path]).map(|_| path)
}

fn has_contributions(verifier: &Verifier, machine: &Machine<'_>) -> Outcome {
    let (contract, listed) = (verifier.contract()?, machine.listed()?.pop().unwrap_or_default());
    expect("its status", &listed["status"], &json!("active"))?;
    let tools = each(list(&contract["tools"]), "name");
    // What its servers add is known only once they have started.
    let has_servers = !list(&contract["servers"]).is_empty();
    let is_own = |name: &Value| !has_servers || list(&tools).contains(name);
    expect("its tools", &list(&listed["tools"]).iter().filter(|it| is_own(it)).cloned().collect(), &tools)?;
    let commands = list(&contract["commands"]).iter().map(|it| &it["name"]).chain(list(&contract["templates"]));
    expect("its commands", &listed["commands"], &commands.cloned().collect())?;
    for kind in ["agents", "skills", "hooks", "servers", "views", "shortcuts", "flags", "providers"] {
        expect(&format!("its {kind}"), &listed[kind], &contract[kind])?;
    }
    // A tool with a `when` may be held back, but none may be served that it does not have.
    let mut served = machine.served_tools()?;
    served.as_array_mut().into_iter().for_each(|tools| tools.retain(|tool| is_own(&tool["name"])));
    let as_checked = |tool: &Value| {
        list(&contract["tools"]).iter().find(|it| it["name"] == tool["name"]).cloned().unwrap_or_default()
    };
    let checked: Vec<Value> = list(&served).iter().map(as_checked).collect();
    expect("whether tools are served", &served.is_array().into(), &true.into())?;
    expect("what a model reads of its tools", &each(list(&served), "description"), &each(&checked, "description"))
}

/// A value that the schema is likely to take: only what is required, and the first or least of each.
pub(super) fn example(schema: &Value) -> Value {
    let given = [&schema["default"], &schema["const"], &schema["examples"][0], &schema["enum"][0], &schema["minimum"]];
    if let Some(value) = given.into_iter().find(|value| !value.is_null()) {
        return value.clone();
    }
    let least = |keyword: &str, otherwise| schema[keyword].as_u64().unwrap_or(otherwise).min(256) as usize;
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => {
            let names = list(&schema["required"]).iter().filter_map(Value::as_str);
            names.map(|name| (name, example(&schema["properties"][name]))).collect()
        }
        Some("array") => std::iter::repeat_n(example(&schema["items"]), least("minItems", 0).min(4)).collect(),
        Some("string") if schema["format"] == "uri" => "https://example.invalid/".into(),
        Some("string") => "x".repeat(least("minLength", 1)).into(),
        Some("number" | "integer") => 1.into(),
        Some("boolean") => false.into(),
        _ => ["anyOf", "oneOf"].iter().find_map(|key| schema[key].get(0)).map(example).unwrap_or_default(),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn each(items: &[Value], field: &str) -> Value {
    items.iter().map(|item| item[field].clone()).collect()
}

fn expect(what: &str, found: &Value, wanted: &Value) -> Outcome {
    (found == wanted).then_some(()).ok_or_else(|| {
        Diagnostic::error(Code::ProofFailed, format!("{what} should be {wanted}, and is {found}"))
            .help("see that no file of it is left out of the package, and that it registers the same every time")
    })
}
