//! Tools without code: placeholders, and what becomes of a program's output.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Extension, World, assert_contains};

fn tool<'a>(world: &'a World, fields: &str) -> Extension<'a> {
    let input = "input.text = { type = \"string\", default = \"\" }\ninput.other = { type = \"integer\", default = 5 }";
    let draft = world.extension("plain").capabilities("run = [\"printf\", \"sh\", \"absent\"]");
    draft.manifest(&format!("[tools.act]\ndescription = \"Acts.\"\n{input}\n{fields}")).write()
}

#[test]
fn a_value_arrives_byte_for_byte_in_one_argument() {
    let world = World::new();
    let mut mcp = tool(&world, r#"command = ["printf", "<%s>", "{{text}}", "a{{text}}b{{other}}"]"#).mcp();
    let values = [
        "$$",
        "$&",
        "$1 $` $'",
        "'\"",
        "`id` $(id)",
        "a\nb\r\n",
        "{{x}}",
        "{{other}}",
        "{{package}}",
        "",
        " *; \\ ",
        "é😀",
    ];
    for text in values {
        assert_eq!(mcp.call("act", json!({ "text": text })).ok(), format!("<{text}><a{text}b5>"));
    }
    mcp.call("act", json!({ "text": "a\0b" })).fails("invalid-input");
    assert_contains(mcp.call("act", json!({ "text": "x".repeat(4 << 20) })).fails("program-failed"), "too long");
}

#[test]
fn a_value_cannot_become_an_option() {
    let world = World::new();
    let act = |command: &str| tool(&world, &format!("command = {command}")).call("act").arg("text=--output=x").run();
    assert_snapshot!(act(r#"["printf", "<%s>", "{{text}}"]"#));
    assert_eq!(act(r#"["printf", "<%s>", "--", "{{text}}"]"#).ok(), "<--><--output=x>");
    assert_eq!(act(r#"["printf", "<%s>", "--name={{text}}"]"#).ok(), "<--name=--output=x>");
}

#[test]
fn a_failure_adds_the_exit_code_and_stderr() {
    let world = World::new();
    let command = r#"command = ["sh", "{{package}}/act.sh"]"#;
    let failing = tool(&world, command);
    failing.write("act.sh", "echo out; echo why >&2; exit 3");
    assert_snapshot!(failing.call("act").run());
    assert_eq!(tool(&world, &format!("{command}\nok_codes = [0, 3]")).call("act").ok(), "out\n");
    assert_contains(tool(&world, r#"command = ["absent"]"#).call("act").fails("program-failed"), "not on PATH");
}

#[test]
fn a_program_is_ended_at_the_tool_s_deadline() {
    let world = World::new();
    let slow = tool(&world, "command = [\"sh\", \"-c\", \"sleep 600 & sleep 600\"]\ntimeout_ms = 300");
    assert_snapshot!(slow.call("act").run());
}
