use proptest::prelude::*;
use serde_json::{Value, json};
use tenon_model::Verdict;
use tenon_model::dialect::Dialect::{self, *};
use tenon_model::dialect::{Event, Moment, Place};

fn event(dialect: Dialect, moment: Moment, mut fields: Value) -> Event {
    fields["hook_event_name"] = dialect.name_of(moment).into();
    Event::read(dialect, fields.to_string().as_bytes()).unwrap().unwrap()
}

/// Without its name and input.
fn seen(dialect: Dialect, tool: &str, input: Value) -> Value {
    let place = Place { folder: "/w".into(), user_home: Some("/home/ada".into()) };
    let mut action = json!(event(dialect, Moment::BeforeTool, json!({ "tool_name": tool })).action(input, &place));
    action.as_object_mut().unwrap().retain(|key, _| !["id", "name", "input"].contains(&key.as_str()));
    action
}

#[test]
fn every_agent_s_tools_look_the_same_to_a_guard() {
    for (dialect, tool) in
        [(Claude, "Bash"), (Codex, "Bash"), (Gemini, "run_shell_command"), (Opencode, "bash"), (Pi, "bash")]
    {
        assert_eq!(seen(dialect, tool, json!({ "command": "ls" })), json!({ "kind": "shell", "command": "ls" }));
        assert_eq!(seen(dialect, "mcp__other__ls", json!({ "command": "ls" })), json!({ "kind": "other" }));
    }
    let patch = "*** Begin Patch\n*** Update File: a\n@@\n-old\n+new\n*** End Patch";
    let edits = [
        (Claude, "Edit", json!({ "file_path": "/w/a", "old_string": "old", "new_string": "new\n" })),
        (Codex, "apply_patch", json!({ "command": patch })),
        (Gemini, "replace", json!({ "file_path": "a", "old_string": "old", "new_string": "new\n" })),
        (Opencode, "edit", json!({ "filePath": "a", "oldString": "old", "newString": "new\n" })),
        (Opencode, "apply_patch", json!({ "patchText": patch })),
        (Pi, "edit", json!({ "path": "a", "edits": [{ "newText": "new" }, { "newText": "" }] })),
    ];
    for (dialect, tool, input) in edits {
        assert_eq!(
            seen(dialect, tool, input),
            json!({ "kind": "write", "paths": ["/w/a"], "content": "new\n" }),
            "{dialect}"
        );
        assert_eq!(seen(dialect, tool, json!({}))["paths"], Value::Null);
    }
    assert_eq!(seen(Claude, "Grep", json!({ "pattern": "x" })), json!({ "kind": "read", "paths": ["/w/."] }));
}

#[test]
fn a_patch_names_every_file_that_it_touches() {
    let patch = "*** Begin Patch\r\n*** Add File: a b\r\n+*** Add File: no\r\n  *** Delete File:/c\r\n\
                 *** Update File: d\r\n*** Move to: ../e\r\n*** End Patch";
    assert_eq!(
        seen(Codex, "apply_patch", json!({ "command": patch }))["paths"],
        json!(["/w/a b", "/c", "/w/d", "/w/../e"])
    );
}

#[test]
fn a_path_is_shown_as_the_agent_will_read_it() {
    let pi = |path: &str| seen(Pi, "write", json!({ "path": path }))["paths"].clone();
    assert_eq!(
        [pi("@.env"), pi("~/.ssh"), pi("file:///a%20b"), pi("~x")],
        [["/w/.env"], ["/home/ada/.ssh"], ["/a b"], ["/w/~x"]].map(|it| json!(it))
    );
    let gemini = |path: &str| seen(Gemini, "write_file", json!({ "file_path": path }))["paths"].clone();
    assert_eq!(gemini("%2Eenv"), json!(["/w/.env", "/w/%2Eenv"]));
    assert_eq!(gemini("@/.e\0nv"), json!(["/w/.env", "/w/@/.env"]));
}

#[test]
fn a_fetch_of_several_urls_names_none() {
    let url = |prompt: &str| seen(Gemini, "web_fetch", json!({ "prompt": prompt }))["url"].clone();
    assert_eq!(url("Sum up https://a.example/x briefly"), "https://a.example/x");
    assert_eq!(url("Compare https://a.example and https://b.example"), Value::Null);
}

#[test]
fn only_tenon_s_own_server_is_left_to_judge_its_calls() {
    let served = |dialect, tool: &str, server: &str| {
        let fields = json!({ "tool_name": tool, "mcp_context": { "server_name": server, "tool_name": "note" } });
        event(dialect, Moment::BeforeTool, fields).served_tool().map(str::to_owned)
    };
    for dialect in Dialect::ALL {
        let name = dialect.served_name("note");
        assert_eq!(served(dialect, &name, "tenon").as_deref(), Some("note"));
        assert_eq!(served(dialect, &name.replace("tenon", "tenon_extra"), "tenon_extra"), None);
    }
}

#[test]
fn each_verdict_has_its_words_or_says_that_it_has_none() {
    let verdicts = [
        (Moment::BeforeTool, json!({})),
        (Moment::BeforeTool, json!({ "deny": "" })),
        (Moment::BeforeTool, json!({ "ask": "Sure?" })),
        (Moment::BeforeTool, json!({ "allow": true })),
        (Moment::BeforeTool, json!({ "input": { "command": "b" } })),
        (Moment::BeforeTool, json!({ "input": {} })),
        (Moment::AfterTool, json!({ "text": "New.", "context": "More." })),
        (Moment::Prompt, json!({ "block": "No." })),
        (Moment::Stop, json!({ "feedback": "Go on." })),
        (Moment::Request, json!({ "stop": "Spent." })),
        (Moment::Request, json!({ "reply": { "text": "Cached." } })),
        (Moment::Request, json!({ "messages": [], "tools": [] })),
    ];
    let request = json!({ "messages": [{ "role": "user", "content": "Hi." }] });
    let fields = json!({ "prompt": "", "tool_name": "x", "tool_input": { "command": "a" }, "tool_response": "Old.", "llm_request": request });
    let mut shown = String::new();
    for (moment, verdict) in verdicts {
        shown += &format!("{moment:?} {verdict}\n");
        for dialect in Dialect::ALL.into_iter().filter(|it| it.name_of(moment).is_some()) {
            let verdict: Verdict = serde_json::from_value(verdict.clone()).unwrap();
            let answer = event(dialect, moment, fields.clone()).answer(verdict, Vec::new());
            shown += &format!("  {dialect}: {}\n", answer.map_or("nothing".to_owned(), |it| it.to_string()));
        }
    }
    insta::assert_snapshot!(shown);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn text_that_javascript_has_cut_anywhere_is_read(units in prop::collection::vec(prop_oneof![0xD7FEu16..0xE002, 0x5Au16..0x78], 0..12)) {
        let escaped: String = units.iter().map(|unit| if *unit == 0x5C { "\\\\".to_owned() } else { format!("\\u{unit:04x}") }).collect();
        let json = format!(r#"{{"hook_event_name": "UserPromptSubmit", "prompt": "{escaped}"}}"#);
        let event = Event::read(Claude, json.as_bytes()).unwrap().unwrap();
        prop_assert_eq!(event.text(), String::from_utf16_lossy(&units));
    }
}
