use serde_json::json;
use tenon_model::Code;

use super::Scratch;

#[tokio::test]
async fn no_file_tool_leaves_the_workspace_or_enters_what_is_hidden() {
    let scratch = Scratch::new(&[("../outside/a", "decoy"), ("home/a", "decoy"), ("inside/a", "mine")]);
    for (link, target) in [("out", "../outside"), ("file", "../outside/a"), ("in", "home"), ("broken", "../outside/b")]
    {
        scratch.link(link, target);
    }
    let absolute = scratch.path("../outside/a");
    for path in ["../outside/a", absolute.to_str().unwrap(), "out/a", "out/new", "file", "broken", "home/a", "in/a"] {
        for (tool, input) in [
            ("read_file", json!({ "path": path })),
            ("list_files", json!({ "path": path })),
            ("search_files", json!({ "path": path, "pattern": "." })),
            ("write_file", json!({ "path": path, "content": "x" })),
            ("edit_file", json!({ "path": path, "old_text": "decoy", "new_text": "x" })),
        ] {
            assert_eq!(scratch.refusal(tool, input).await, Code::NotGranted, "{tool} {path}");
        }
    }
    assert_eq!([scratch.read("../outside/a"), scratch.read("home/a")], ["decoy"; 2]);
    assert_eq!(scratch.text("list_files", json!({})).await, "broken\nfile\nin\ninside/a\nout");
    let found = scratch.text("search_files", json!({ "pattern": "." })).await;
    assert!(
        found.starts_with("inside/a:1:mine\n[Not searched") && found.ends_with("broken, file, in, out]"),
        "{found}"
    );
}

#[tokio::test]
async fn absolute_paths_and_links_that_stay_inside_work() {
    let scratch = Scratch::new(&[("inside/a", "0")]);
    scratch.link("link", "inside/a");
    scratch.link("../alias", "work");
    let (absolute, aliased) = (scratch.path("inside/a"), scratch.path("../alias/inside/a"));
    for path in [absolute.to_str().unwrap(), aliased.to_str().unwrap(), "link", "x/../inside/a"] {
        scratch.text("write_file", json!({ "path": path, "content": path })).await;
        assert_eq!(scratch.read("inside/a"), path);
        assert_eq!(scratch.text("read_file", json!({ "path": path })).await, path);
    }
    assert!(scratch.path("link").is_symlink());
}

#[tokio::test]
async fn protected_paths_are_read_but_never_written() {
    let scratch = Scratch::new(&[(".git/config", "old"), ("settings/a", "old"), ("plain/a", "old")]);
    scratch.link("git", ".git");
    scratch.link(".claude", "settings");
    scratch.link("plain/.codex", ".");
    for path in [".git/config", "git/config", ".claude/a", "settings/a", "plain/.codex/a"] {
        assert_eq!(scratch.refusal("write_file", json!({ "path": path, "content": "x" })).await, Code::NotGranted);
        let edit = json!({ "path": path, "old_text": "old", "new_text": "x" });
        assert_eq!(scratch.refusal("edit_file", edit).await, Code::NotGranted);
        assert_eq!(scratch.text("read_file", json!({ "path": path })).await, "old");
    }
    assert_eq!(scratch.refusal("write_file", json!({ "path": "x/Tenon.toml", "content": "" })).await, Code::NotGranted);
    assert!(!scratch.path("x").exists());
    assert!(scratch.call("write_file", json!({ "path": ".gitignore", "content": "" })).await.is_ok());
}
