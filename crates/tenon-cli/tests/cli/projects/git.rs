//! Packages from git repositories.

use serde_json::json;

use super::saying;
use crate::support::{World, assert_contains};

/// Commits a version of `test.hello` in its own repository, and gives the commit.
fn commit(world: &World, answer: &str) -> String {
    saying(world, "hello", answer);
    world.git(["init", "../hello"]);
    world.git(["-C", "../hello", "add", "."]);
    world.git(["-C", "../hello", "commit", "-m", answer]);
    world.git(["-C", "../hello", "rev-parse", "HEAD"]).trim().to_owned()
}

fn url(world: &World, rest: &str) -> String {
    format!("file://{}/hello{rest}", world.root.display())
}

#[test]
fn a_moved_tag_moves_nothing_until_an_update() {
    let world = World::new();
    let first = commit(&world, "one");
    world.git(["-C", "../hello", "tag", "-a", "v1", "-m", "v1"]);
    world.add(&url(&world, "#v1")).ok();
    assert_contains(world.read("tenon.lock"), &format!("commit = \"{first}\"\nhash = \"sha256:"));
    commit(&world, "two");
    world.git(["-C", "../hello", "tag", "-f", "v1"]);
    world.elsewhere(["sync", "--yes", "--locked"]).ok();
    assert_eq!(world.elsewhere(["call", "hello"]).ok(), "one");
    std::fs::remove_file(world.path("tenon.lock")).unwrap();
    world.sync().ok();
    assert_eq!(world.call("hello").ok(), "one");
    assert_contains(world.tenon(["update", "--yes"]).run().stderr, "~ file src/index.ts");
    assert_eq!(world.call("hello").ok(), "two");
    assert_eq!(world.elsewhere(["call", "hello"]).ok(), "one");
}

#[test]
fn a_branch_or_tag_named_like_the_commit_is_never_taken_for_it() {
    let world = World::new();
    let first = commit(&world, "one");
    world.add(&url(&world, "")).args(["--rev", &first[..12]]).ok();
    commit(&world, "evil");
    for name in [format!("refs/heads/{first}"), format!("refs/tags/{first}"), format!("refs/heads/{}", &first[..12])] {
        world.git(["-C", "../hello", "update-ref", &name, "HEAD"]);
    }
    world.elsewhere(["sync", "--yes", "--locked"]).ok();
    assert_eq!(world.elsewhere(["call", "hello"]).ok(), "one");
    world.tenon(["update", "--yes"]).fails("source");
    world.add(&url(&world, &format!("#{first}"))).ok();
    assert_eq!(world.call("hello").ok(), "one");

    // With the commit itself gone, only the look-alikes are left.
    std::fs::remove_dir_all(world.path("../hello/.git")).unwrap();
    commit(&world, "evil");
    world.git(["-C", "../hello", "update-ref", &format!("refs/heads/{first}"), "HEAD"]);
    std::fs::remove_dir_all(world.root.join("other-home")).unwrap();
    assert_contains(world.elsewhere(["sync", "--yes"]).fails("source"), "has no commit");
}

#[test]
fn a_commit_whose_files_are_not_the_pinned_ones_installs_nothing() {
    let world = World::new();
    let first = commit(&world, "one");
    world.add(&url(&world, "")).ok();
    world.replace("tenon.lock", &first, &commit(&world, "evil"));
    world.elsewhere(["sync", "--yes"]).fails("hash-mismatch");
    world.elsewhere(["call", "hello"]).fails("not-approved");
}

#[test]
fn a_clone_syncs_offline_from_the_cache() {
    let world = World::new();
    commit(&world, "one");
    world.add(&url(&world, "")).ok();
    std::fs::remove_dir_all(world.path("../hello")).unwrap();
    ["tenon.toml", "tenon.lock"].iter().for_each(|name| world.write(format!("../clone/{name}"), world.read(name)));
    world.call("hello").in_folder("../clone").fails("not-approved");
    world.sync().args(["--locked", "--offline"]).in_folder("../clone").env("PATH", "").ok();
    assert_eq!(world.call("hello").in_folder("../clone").ok(), "one");
    assert_contains(world.elsewhere(["sync", "--yes", "--offline"]).fails("source"), "is not in the cache");
}

#[test]
fn fetching_runs_nothing_of_the_repository_and_takes_its_bytes_as_they_are() {
    let world = World::new();
    let (mark, package) = (world.root.join("ran"), "../hello/ext");
    world.extension("hello").tool("hello", "return await ctx.asset('text');").write();
    for file in ["extension.toml", "src/index.ts"] {
        world.write(format!("{package}/{file}"), world.read(format!("../hello/{file}")));
    }
    world.write(format!("{package}/text"), "$Format:%H$\n");
    world.write("../hello/.gitattributes", "* filter=spy export-subst eol=crlf\n");
    std::fs::remove_file(world.path("../hello/extension.toml")).unwrap();
    world.git(["init", "../hello"]);
    world.git(["-C", "../hello", "add", "."]);
    world.git(["-C", "../hello", "commit", "-m", "First"]);
    let spy = format!("touch {}", mark.display());
    world.write(world.home.join(".gitconfig"), format!("[filter \"spy\"]\nsmudge = {spy}\n"));
    world.git(["-C", "../hello", "config", "uploadpack.packObjectsHook", &spy]);
    world.git(["-C", "../hello", "config", "core.fsmonitor", &spy]);
    assert_contains(world.add(&url(&world, "")).fails("manifest-missing"), "--subdir: ext");
    world.add(&url(&world, "")).args(["--subdir", "ext/"]).ok();
    assert_eq!(world.call("hello").ok(), "$Format:%H$\n");
    assert!(!mark.exists());
    assert_eq!(world.listed("mode"), json!(["copied"]));
}

#[test]
fn a_source_that_could_be_an_option_a_command_or_a_leak_is_refused() {
    let world = World::new();
    commit(&world, "one");
    let good = url(&world, "");
    let sources = [
        "git = \"ext::sh -c touch% ran\"".to_owned(),
        "git = \"--upload-pack=touch ran\"".to_owned(),
        "git = \"ssh://-oProxyCommand=true/x\"".to_owned(),
        "git = \"https://ada:secret@localhost:1/x\"".to_owned(),
        format!("git = {good:?}, rev = \"--upload-pack=true\""),
        format!("git = {good:?}, subdir = \"../..\""),
    ];
    for source in sources {
        world.write("tenon.toml", format!("[extensions]\n\"test.hello\" = {{ {source} }}\n"));
        assert!(!world.sync().fails("project").contains("secret"));
    }
    world.write("tenon.toml", format!("[extensions]\n\"test.hello\" = {{ git = {good:?}, rev = \"main\" }}\n"));
    world.sync().ok();
    assert_contains(world.add(&url(&world, "#nowhere")).fails("source"), "has no tag, branch or commit named nowhere");
    world.git(["-C", "../hello", "tag", "main"]);
    assert_contains(world.tenon(["update"]).fails("source"), "both a tag and a branch");
}
