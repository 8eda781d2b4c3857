//! The author's loop to its end, and what users then see of the package.

use insta::assert_snapshot;
use serde_json::json;

use super::shelf::archive_of;
use super::{PASSING, Shelf, at_version, draft, notes, shelve};
use crate::support::{World, assert_contains, repository};

pub(super) fn the_whole_way(shelf: &Shelf<'_>) {
    let (world, server) = (shelf.world, shelf.serve());
    world.tenon(["init", "../words", "--id", "test.words"]).ok();
    world.write("tenon.toml", format!("registry = \"{}\"\n", server.url));
    world.add("../words").ok();
    let count = ["call", "count_words", "text=one two three"];
    assert_eq!(world.tenon(count).json()["value"], json!({ "words": 3 }));
    world.tenon(["test", "../words"]).ok();

    let published = world.tenon(["publish", "../words"]).env("TENON_TOKEN", &server.token).ok();
    let [summary, url, _, pin] = published.lines().collect::<Vec<_>>()[..] else { panic!("{published}") };
    assert_contains(summary, "Published test.words 0.1.0");
    assert_eq!(server.get(url.strip_prefix(&server.url).unwrap()).0, 200);
    world.replace("tenon.toml", "\"test.words\" = { path = \"../words\" }", pin);
    std::fs::remove_dir_all(world.path("../words")).unwrap();
    world.tenon(["lock"]).ok();
    assert_contains(world.read("tenon.lock"), &format!("requirement = \"0.1.0\"\nregistry = \"{}\"\nhash", server.url));

    world.elsewhere(count).fails("not-approved");
    world.elsewhere(["sync", "--locked", "--yes"]).ok();
    assert_eq!(world.elsewhere(count).json()["value"], json!({ "words": 3 }));
}

#[test]
fn every_example_publishes_and_installs() {
    let world = World::new();
    let shelf = Shelf::in_folder(&world);
    let (server, token) = (shelf.serve(), shelf.token("tenon"));
    let examples = repository().join("examples").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = examples.filter(|path| path.join("extension.toml").exists()).collect();
    for example in &examples {
        let published = server.tenon(["publish"]).arg(example).env("TENON_TOKEN", &token).json();
        assert!(published["passed"].as_u64().is_some_and(|passed| passed > 0), "{published:#}");
        let id = published["id"].as_str().unwrap();
        server.tenon(["add", id, "--yes"]).ok();
        assert_eq!(world.listed("status"), json!(["active"]));
        world.tenon(["remove", id]).ok();
    }
    assert!(examples.len() >= 6);
}

#[test]
fn a_folder_alone_is_a_registry_to_publish_to_search_show_compare_and_update_from() {
    let world = World::new();
    let mut shown = shelve(&world, &notes(&world, "1.0.0")).arg("--dry-run").run().to_string();
    assert_eq!(world.path("../registry").read_dir().unwrap().count(), 0);
    shown += &shelve(&world, &notes(&world, "1.0.0")).run().to_string();
    world.write("tenon.toml", "registry = \"../registry\"\n");
    shown += &world.add("test.notes").run().to_string();
    let wider = draft(&world, "notes", "1.1.0").capabilities("read = [\"docs\"]").tool("more", "return 1;");
    shelve(&world, &at_version(&world, wider.file("CHANGELOG.md", "## 1.1.01\n"), "1.1.0")).ok();
    shelve(&world, &world.extension("rules").manifest("[[rules]]\nmatch.kinds = [\"shell\"]\ndeny = \"No.\"").write())
        .ok();
    let commands: [&[&str]; 6] = [
        &["search"],
        &["search", "MORE", "test"],
        &["search", "absent"],
        &["show", "test.notes@1.0.0"],
        &["diff", "test.notes@1.0.0", "test.notes@1.1.0"],
        &["update", "--yes"],
    ];
    for command in commands {
        shown += &format!("\n$ tenon {}\n{}", command.join(" "), world.tenon([]).args(command).run());
    }
    assert_snapshot!(format!("{shown}\n{}", world.project_files().join("\n")));
    assert_eq!(world.call("notes").ok().trim(), "1.1.0");
}

#[test]
fn a_changelog_that_lacks_the_version_is_warned_of() {
    let world = World::new();
    let warns = |changelog: &str| {
        let extension = draft(&world, "notes", "").file("Changelog.md", changelog).write();
        let rehearsal = world.tenon(["publish", "--dry-run", &extension.folder]).run();
        assert_contains(&rehearsal.stderr, "no registry is set, so the version step was not checked");
        assert_eq!(rehearsal.code, Some(0));
        rehearsal.stderr.contains("warning[changelog]: the changelog does not mention 1.0.0\n  --> Changelog.md")
    };
    assert!(warns("# 1.0.01\n# 11.0.0\n# 1.0.0-rc.1\n"));
    assert!(!warns("\u{feff}## [v1.0.0] - 2026-01-01\r\n"));
}

#[test]
fn unsafe_tool_names_publish_with_a_recorded_warning_and_hosts_offer_safe_ones() {
    let world = World::new();
    let server = Shelf::in_folder(&world).serve();
    let echo = "[tools.\"kb-echo\"]\ndescription = \"Echoes.\"\ncommand = [\"echo\", \"hello\"]";
    let test = "test('finds', async () => expect((await (await memoryHost()).session().call('kb.lookup')).text).toBe('found'));";
    let package = || world.extension("kb").capabilities("run = [\"echo\"]").tests("smoke", test);
    let old = package().manifest(echo).tool_with("kb.lookup", "when: () => true", "return 'found';").write();
    server.publish(&old).fails("tool-name");
    let published = server.publish(&old).arg("--allow-unsafe-tool-names").run();
    assert_contains(&published.stderr, "warning[tool-name]: \"kb.lookup\" cannot name a tool");
    published.ok();
    assert_contains(server.get("/packages/test.kb").1, "hosts offer it as kb_lookup");

    world.write("kb.tar.gz", archive_of(&world, &old.folder));
    world.add("kb.tar.gz").fails("tool-name");
    server.tenon(["add", "test.kb", "--yes"]).ok();
    assert_eq!(world.listed("tools"), json!([["kb_lookup", "kb_echo"]]));
    let answers = ["kb_lookup", "kb.lookup", "kb_echo", "kb-echo"].map(|name| world.call(name).ok().trim().to_owned());
    assert_eq!(answers, ["found", "found", "hello", "hello"]);

    let renamed = format!("{}\naliases = [\"kb-echo\"]", echo.replace("kb-echo", "kb_echo"));
    let new = package().manifest(&renamed).tool_with("kb_lookup", "aliases: ['kb.lookup']", "return 'found';");
    server.publish(&at_version(&world, new, "1.0.1")).ok();
}

#[test]
fn the_stored_archive_holds_only_what_was_proved() {
    let world = World::new();
    let server = Shelf::in_folder(&world).serve();
    let extension = world.extension("notes").tool("notes", "return 1;").tests("smoke", PASSING).write();
    world.tenon(["pack", &extension.folder, "--out", "packed.tar.gz"]).ok();
    extension.write(".git/hooks/post-checkout", "unproved");
    let (status, answer) = server.upload(archive_of(&world, &extension.folder));
    assert_eq!((status, &answer["passed"]), (201, &json!(1)), "{answer}");
    let stored =
        format!("../registry/v1/packages/test/notes/1.0.0-{}.tar.gz", &answer["hash"].as_str().unwrap()[7..39]);
    let [stored, packed] = [&stored, "packed.tar.gz"].map(|path| std::fs::read(world.path(path)).unwrap());
    assert_eq!(stored, packed);
}
