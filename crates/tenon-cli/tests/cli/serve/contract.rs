//! What programs are written against: the OpenAPI document, and the records that a service has stored.

use std::process::Command;

use insta::assert_snapshot;
use serde_json::json;

use super::Service;
use super::database::Database;

#[test]
fn the_openapi_document_is_as_it_was() {
    let service = Service::new();
    let (_node, client) = service.start(service.tenon(["serve"]));
    assert_snapshot!(serde_json::to_string_pretty(&client.get("openapi.json").ok()).unwrap());
}

#[test]
#[ignore = "needs Python and PostgreSQL"]
fn schemathesis_finds_no_server_error_and_no_answer_that_the_document_lacks() {
    let (database, program) =
        (Database::start(), std::env::var("TENON_SCHEMATHESIS").expect("run scripts/test-extended"));
    let service = Service::on(Some(&database.url));
    let (node, client) = service.start(service.serve(json!([{ "call": "add" }, "Done."])).arg("--yes"));
    // Left to chance, no request would name an extension, a command or a tool that exists.
    let known =
        "[parameters]\n\"path.extension\" = \"test.counter\"\n\"path.command\" = \"add\"\n\"path.tool\" = \"add\"\n";
    service.world.write("../schemathesis.toml", known);
    let checks =
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth";
    let output = Command::new(program)
        .current_dir(&service.world.root)
        .env("NO_PROXY", "127.0.0.1")
        .args(["run", &format!("http://{}/v1/openapi.json", node.address), "--checks", checks])
        .args(["--header", &format!("Authorization: Bearer {}", service.token), "--seed", "1", "--max-examples", "25"])
        // A stream has no end to wait for.
        .args(["--exclude-operation-id", "follow_session", "--no-color"])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}{}", String::from_utf8_lossy(&output.stderr));
    let reached = r#"route="/v1/sessions/{session}/commands/{extension}/{command}",status="200""#;
    assert!(client.get("metrics").text.contains(reached), "{report}");
}
