use proptest::prelude::*;
use serde_json::{Value, json};
use tenon_model::{Code, CommandLine};

fn line(arguments: &[&str]) -> CommandLine {
    CommandLine::new(&arguments.iter().map(|argument| argument.to_string()).collect::<Vec<_>>())
}

fn fill(arguments: &[&str], input: Value) -> Result<Vec<String>, Code> {
    line(arguments).fill(&input, "/package").map_err(|problem| problem.code)
}

#[test]
fn placeholders_take_scalars_and_the_package() {
    let filled = fill(
        &["x", "{{a}}..{{ b }}", "{{package}}/s.py", "{{n}}", "{{f}}", "{{t}}", ""],
        json!({ "a": "{{b}}", "b": "$&", "n": -3, "f": 3.0, "t": true }),
    );
    assert_eq!(filled.unwrap(), ["x", "{{b}}..$&", "/package/s.py", "-3", "3", "true", ""]);
}

#[test]
fn braces_around_anything_but_a_name_are_text() {
    let arguments = ["x", "{{.Id}}", "{{json .}}", "{{}}", "{{a", "{{{a}}}"];
    assert_eq!(fill(&arguments, json!({ "a": "v" })).unwrap(), ["x", "{{.Id}}", "{{json .}}", "{{}}", "{{a", "{v}"]);
}

#[test]
fn a_string_cannot_become_an_option() {
    assert_eq!(fill(&["x", "{{a}}"], json!({ "a": "--output=f" })), Err(Code::InvalidInput));
    assert_eq!(fill(&["x", "{{a}}", "--"], json!({ "a": "-f" })), Err(Code::InvalidInput));
    assert_eq!(fill(&["x", "{{a}}{{b}}"], json!({ "a": "", "b": "-f" })), Err(Code::InvalidInput));
    assert_eq!(fill(&["x", "{{a}}-f"], json!({ "a": "" })), Err(Code::InvalidInput));
    assert_eq!(fill(&["x", "--", "{{a}}"], json!({ "a": "-f" })).unwrap(), ["x", "--", "-f"]);
    assert_eq!(fill(&["x", "--grep={{a}}"], json!({ "a": "-f" })).unwrap(), ["x", "--grep=-f"]);
}

#[test]
fn a_nul_is_refused() {
    assert_eq!(fill(&["x", "{{a}}"], json!({ "a": "a\0b" })), Err(Code::InvalidInput));
}

#[test]
fn an_input_inside_a_script_is_noticed() {
    assert_eq!(line(&["sh", "-c", "echo {{a}}"]).input_in_script(), Some("a"));
    assert_eq!(line(&["env", "bash", "-lc", "{{a}}"]).input_in_script(), Some("a"));
    assert_eq!(line(&["python3.12", "-c", "print({{a}})"]).input_in_script(), Some("a"));
    assert_eq!(line(&["node", "--eval", "{{a}}"]).input_in_script(), Some("a"));
    assert_eq!(line(&["sh", "-c", "echo \"$1\"", "sh", "{{a}}"]).input_in_script(), None);
    assert_eq!(line(&["grep", "-c", "{{a}}"]).input_in_script(), None);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_value_arrives_whole_or_is_refused_as_an_option(value in "(\\{\\{a\\}\\}|[-$&'\"`\\\\\n é{}a]){0,8}") {
        let filled = fill(&["x", "{{a}}", "--", "{{a}}"], json!({ "a": value }));
        match value.starts_with('-') {
            true => prop_assert_eq!(filled, Err(Code::InvalidInput)),
            false => prop_assert_eq!(filled.unwrap(), ["x", &value, "--", &value]),
        }
    }
}
