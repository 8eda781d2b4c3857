use serde_json::json;
use tenon_model::Code;

use super::Scratch;

fn project() -> Scratch {
    Scratch::new(&[
        ("../.gitignore", "*\n"),
        (".gitignore", "build/\n*.log\n"),
        (".git/config", "needle"),
        (".github/ci.yml", "needle"),
        ("build/out.rs", "needle"),
        ("src/b.rs", "\u{feff}Needle(1)\r\ntwo\r\nthree\r\nfour\r\nneedle\r\n"),
        ("src/a/deep.rs", ""),
        ("src/run.log", "needle"),
    ])
}

#[tokio::test]
async fn listing_follows_the_workspaces_gitignore_unless_asked() {
    let scratch = project();
    for (input, listed) in [
        (json!({}), ".github/ci.yml\n.gitignore\nsrc/a/deep.rs\nsrc/b.rs"),
        (json!({ "path": "src" }), "src/a/deep.rs\nsrc/b.rs"),
        (json!({ "path": "build" }), "build/out.rs"),
        (json!({ "path": "src/run.log" }), "src/run.log"),
        (json!({ "glob": "*.rs", "include_ignored": true }), "build/out.rs\nsrc/a/deep.rs\nsrc/b.rs"),
        (json!({ "path": "src", "glob": "src/*.rs" }), "src/b.rs"),
        (json!({ "path": "src", "glob": "a/*" }), "src/a/deep.rs"),
        (json!({ "glob": "*.log" }), "No files found. To look at what .gitignore names too, set include_ignored."),
    ] {
        assert_eq!(scratch.text("list_files", input).await, listed);
    }
    assert_eq!(scratch.refusal("list_files", json!({ "path": "none" })).await, Code::NotFound);
    assert_eq!(scratch.refusal("list_files", json!({ "glob": "[" })).await, Code::InvalidInput);
}

#[tokio::test]
async fn a_cut_listing_keeps_the_top_and_says_where_the_rest_is() {
    let scratch = Scratch::new(&[("z", ""), ("y/deep/a", "")]);
    (0..1100).for_each(|number| scratch.write(&format!("a/{number}"), ""));
    let listed = scratch.text("list_files", json!({})).await;
    let note = "[Cut: these are 1000 of 1102 files. The rest are in a/ (101), y/ (1). Narrow `path` or `glob`.]";
    assert_eq!(listed.lines().skip(999).collect::<Vec<_>>(), ["z", note]);
}

#[tokio::test]
async fn searching_sees_hidden_files_and_lines_however_they_end() {
    let scratch = project();
    for (input, found) in [
        (json!({ "pattern": "^needle$" }), ".github/ci.yml:1:needle\nsrc/b.rs:5:needle"),
        (json!({ "pattern": "^needle.", "ignore_case": true }), "src/b.rs:1:Needle(1)"),
        (json!({ "pattern": "e(", "literal": true }), "src/b.rs:1:Needle(1)"),
        (json!({ "pattern": "three", "context": 1 }), "src/b.rs-2-two\nsrc/b.rs:3:three\nsrc/b.rs-4-four"),
        (json!({ "pattern": "needle", "glob": "*.log", "include_ignored": true }), "src/run.log:1:needle"),
    ] {
        assert_eq!(scratch.text("search_files", input).await, found);
    }
    for pattern in ["e(", "a\nb"] {
        assert_eq!(scratch.refusal("search_files", json!({ "pattern": pattern })).await, Code::InvalidInput);
    }
}

#[tokio::test]
async fn searching_says_what_it_cut_or_could_not_show() {
    let scratch = Scratch::new(&[("binary", "\0needle"), ("long", &format!("{0}needle{0}", "x".repeat(9000)))]);
    scratch.write("latin", b"\xe9 needle");
    scratch.write("wide", b"\xff\xfen\0");
    let found = scratch.text("search_files", json!({ "pattern": "needle" })).await;
    let lines: Vec<&str> = found.lines().collect();
    assert_eq!([lines[0], lines[2]], ["latin:1:\u{fffd} needle", "[Binary files that match: binary]"]);
    assert!(lines[1].len() < 500 && lines[1].contains("xneedlex") && lines[3].ends_with(": wide]"), "{found}");
    for (count, is_cut) in [(200, false), (201, true)] {
        scratch.write("many", "needle\n".repeat(count));
        let found = scratch.text("search_files", json!({ "pattern": "needle", "path": "many" })).await;
        assert_eq!((found.lines().count(), found.contains("[Cut after 200 matches")), (count, is_cut));
    }
}
