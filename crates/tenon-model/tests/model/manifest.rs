use proptest::prelude::*;
use serde_json::json;
use tenon_model::{Code, Effect, Manifest};

const GOOD: &str = r#"[extension]
id = "acme.release-notes"
version = "1.2.0"
api = "1.0"
description = "Drafts release notes."
non_goals = ["tagging"]
main = "./src/index.ts"
license = "MIT"

[capabilities]
read = ["."]
run = ["git"]
secrets = { TOKEN = ["api.example.com"] }
net = ["api.example.com"]
unconfined = true
model = false

[tools.list_changes]
description = "Lists changed paths."
effect = "read"
command = ["git", "diff", "-{{n}}", "{{base}}..HEAD"]
ok_codes = [0, 1]
input.base = { type = "string" }

[tools.list_changes.input.n]
type = "integer"
default = 3
"#;

#[test]
fn a_good_manifest_reads_the_same_however_it_was_saved() {
    for text in [GOOD.to_owned(), GOOD.replace('\n', "\r\n"), format!("\u{feff}{GOOD}"), GOOD.trim_end().to_owned()] {
        let (manifest, problems) = Manifest::read(&text);
        assert_eq!(problems.to_string(), "");
        assert_eq!(manifest.id.as_str(), "acme.release-notes");
        assert_eq!(manifest.main.unwrap().0.as_str(), "src/index.ts");
        let grants: Vec<String> = manifest.capabilities.held().map(ToString::to_string).collect();
        assert_eq!(grants, ["read:.", "run:git", "net:api.example.com", "secret:TOKEN", "unconfined"]);
        let tool = &manifest.tools[0];
        assert_eq!((tool.tool.effect, &tool.ok_codes[..]), (Effect::Read, &[0, 1][..]));
        assert_eq!(tool.tool.defined_at.as_ref().unwrap().line, 18);
        assert_eq!(tool.tool.input["required"], json!(["base"]));
        assert_eq!(tool.tool.input["properties"]["n"], json!({ "type": "integer", "default": 3 }));
    }
}

#[test]
fn every_problem_is_reported_at_once_on_its_line() {
    let text = r#"[extension]
id = "Acme.Release Notes"
version = "1.2"
api = 1.0
descripton = "A slip."
main = "../index.ts"

[capabilities]
read = "."
net = [
  "ok.example",
  "https://api.example.com/v1",
]
secrets.TOKEN = ["other.example"]
model = "yes"

[tools.one]
description = " "
effect = "Read"
command = ["sh", "-c", "echo {{txt}} {{list}}"]
timeout_ms = 0
input.text = { type = "string" }
input.list = { type = "array" }
input.package = "string"

[tools.two]
description = "Runs what it is told."
command = ["{{text}}"]
ok_codes = [256]

[tools.three]
description = "A shell line."
command = "git log"

[[surprises]]
"#;
    insta::assert_snapshot!(Manifest::read(text).1);
}

#[test]
fn a_dotted_table_name_is_taken_as_the_tools_name() {
    let (manifest, problems) = Manifest::read(&GOOD.replace("tools.list_changes", "tools.kb.lookup"));
    assert_eq!((manifest.tools[0].tool.name.as_str(), problems.to_string().as_str()), ("kb.lookup", ""));
}

#[test]
fn broken_and_absurdly_nested_toml_is_one_syntax_error() {
    let nested = format!("\na = {}{}", "[".repeat(100_000), "]".repeat(100_000));
    for text in ["[extension]\nid = “curly”", &nested] {
        let problems = Manifest::read(text).1.0;
        assert_eq!(problems.iter().map(|it| (it.code, it.line)).collect::<Vec<_>>(), [(Code::ManifestSyntax, Some(2))]);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_damage_gives_problems_with_a_line_and_a_next_step(at in 0..GOOD.len(), length in 0..20usize, junk in "\\PC{0,4}") {
        let text = format!("{}{junk}{}", &GOOD[..at], &GOOD[(at + length).min(GOOD.len())..]);
        for problem in Manifest::read(&text).1.0 {
            prop_assert!(problem.line.is_some() && problem.help.is_some(), "{problem}");
        }
    }
}
