use serde_json::{from_value, json, to_value};
use tenon_model::{Action, Acts, HookName, Kind, Manifest, Match};

use crate::rules::HEAD;

#[test]
fn a_hook_has_one_name_in_text_and_in_json() {
    for hook in HookName::ALL {
        assert_eq!(hook.to_string().parse(), Ok(hook));
        assert_eq!(to_value(hook).unwrap(), hook.as_str());
    }
    assert_eq!([HookName::Policy, HookName::Solver].map(|hook| hook.least_time().as_secs()), [0, 60]);
}

#[test]
fn an_action_takes_its_parts_from_the_fields_that_the_tool_names() {
    let acts: Acts = from_value(json!({ "kind": "write", "paths": "to", "content": "text" })).unwrap();
    let action = |input| Action::new("1", "save", input, Some(&acts));
    let input = json!({ "to": "a", "text": "b" });
    assert_eq!(
        to_value(action(input.clone())).unwrap(),
        json!({ "id": "1", "name": "save", "input": input, "kind": "write", "paths": ["a"], "content": "b" })
    );
    assert_eq!(action(json!({ "to": ["a", "b"] })).paths.unwrap(), ["a", "b"]);
    assert_eq!((action(json!({ "to": ["a", 1] })).paths, action(json!("text")).paths), (None, None));
    assert_eq!(Action::new("1", "save", input, None).kind, Kind::Other);
}

#[test]
fn a_star_in_a_tools_name_stands_for_any_text() {
    let matches = |pattern: &str, name: &str| {
        Match { tools: vec![pattern.into()], ..Match::default() }.matches(&Action::new("", name, json!({}), None))
    };
    assert!(matches("ab", "ab") && matches("*", "") && matches("a*c*e", "abcde") && matches("*_file", "read_file"));
    assert!(!matches("a", "ab") && !matches("ab*ba", "aba") && !matches("a*c*e", "abe"));
}

#[test]
fn a_misspelt_match_is_refused() {
    assert!(from_value::<Match>(json!({ "kinds": ["read"], "failClosed": true })).unwrap().fail_closed);
    assert!(from_value::<Match>(json!({ "kind": ["read"] })).is_err());
}

#[test]
fn hooks_and_acts_are_read_from_the_manifest() {
    for key in ["fail_closed", "failClosed"] {
        let rest = r#"command = ["python3", "{{package}}/lint.py"]
[capabilities]
run = ["python3"]
[tools.touch]
description = "Makes a file."
command = ["python3", "touch.py", "{{file}}"]
input.file = { type = "string" }
acts = { kind = "write", paths = "file" }
"#;
        let text =
            format!("{HEAD}[[hooks]]\non = 'tool_result'\nmatch = {{ kinds = ['write'], {key} = true }}\n{rest}");
        let (manifest, problems) = Manifest::read(&text);
        assert_eq!(problems.to_string(), "");
        let hook = &manifest.hooks[0];
        assert_eq!((hook.on, hook.defined_at.line), (HookName::ToolResult, 6));
        assert_eq!(hook.matcher, Match { tools: vec![], kinds: vec![Kind::Write], fail_closed: true });
        assert_eq!(hook.command.fill(&json!({}), "/p").unwrap(), ["python3", "/p/lint.py"]);
        assert_eq!(manifest.tools[0].tool.acts.as_ref().unwrap().paths.as_deref(), Some("file"));
    }
}

#[test]
fn every_mistake_in_a_hook_or_in_acts_is_reported_on_its_line() {
    let rest = r#"
[capabilities]
run = ["git"]

[[hooks]]
on = "tool_results"
command = ["node", "{{event}}"]

[[hooks]]
on = "solver"
match = { kinds = ["write"], fail_closed = true }

[[hooks]]
on = "timer"
command = ["git"]

[tools.one]
description = "One."
command = ["git"]
input.file = { type = "string" }
input.count = { type = "integer" }
acts = { kind = "shell", paths = "files", content = "count" }
"#;
    insta::assert_snapshot!(Manifest::read(&format!("{HEAD}{rest}")).1);
}
