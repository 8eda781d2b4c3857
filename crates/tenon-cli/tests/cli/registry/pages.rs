//! The web pages, over HTTP and in a browser.

use insta::assert_snapshot;

use super::{Served, Shelf, at_version};
use crate::support::{World, assert_contains, repository};

const SCRIPT: &str = "<script>window.ran=1</script><img src=x onerror=window.ran=1>";

const README: &str = "\
# Release notes

Drafts **release notes** from the git history. See [the guide](https://example.invalid/guide), or `tenon call draft_notes`.

| Input | Means |
|:--|--:|
| `base` | The last release |

```sh
tenon call draft_notes base=v1.2.0 --and-then-a-line-that-is-far-too-long-for-any-telephone-to-show-in-one-piece
```

- It reads commits and changed files.
- It never tags or pushes.
";

/// Two versions of `test.release`, the first yanked, and `test.hostile`, with a script wherever text can go.
fn stocked(world: &World) -> Served<'_> {
    let server = Shelf::in_folder(world).serve();
    let release = |version: &str, grants: &str, more: &str| {
        let input =
            format!("input: s.object({{ base: s.string({{ description: 'A tag, branch or commit.' }}), {more} }})");
        let test = "test('drafts notes from a tag', () => expect(1).toBe(1)); test('refuses an unknown tag', () => expect(1).toBe(1));";
        let draft = world
            .extension("release")
            .manifest("keywords = [\"git\", \"releases\"]\nlicense = \"MIT\"")
            .capabilities(grants);
        let draft = draft.tool_with("draft_notes", &format!("effect: 'read', {input}"), "return '';");
        server.publish(&at_version(world, draft.tests("notes", test).file("README.md", README), version)).ok();
    };
    release("1.0.0", "read = [\".\"]", "");
    let style = "style: s.enum(['brief', 'full'], { default: 'brief', description: 'How much to say.' })";
    release("1.1.0", "read = [\".\"]\nnet = [\"api.example.invalid\"]", style);
    server.tenon(["yank", "test.release@1.0.0"]).ok();

    let links = "[a](javascript:window.ran=1) [b](JaVaScRiPt:window.ran=1) <javascript:window.ran=1> [c](/v1/token)";
    let readme =
        format!("{SCRIPT}\n\nText {SCRIPT} {links} ![d](https://example.invalid/d.png)\n\n{}deep", ">".repeat(5000));
    let about = format!(
        "keywords = [{SCRIPT:?}]\nlicense = {SCRIPT:?}\nnon_goals = [{SCRIPT:?}]\nrepository = \"javascript:window.ran=1\""
    );
    for (version, word) in [("1.0.0", "old"), ("1.0.1", SCRIPT)] {
        let fields = format!(
            "description: {word:?}, input: s.object({{ {SCRIPT:?}: s.string({{ description: {SCRIPT:?} }}) }})"
        );
        let draft = world
            .extension("hostile")
            .manifest(&about)
            .code(&format!("extension.tool({SCRIPT:?}, {{ {fields}, run: () => 1 }});"));
        let draft =
            draft.tests("smoke", &format!("test({SCRIPT:?}, () => expect(1).toBe(1));")).file("README.md", &readme);
        let hostile = at_version(world, draft, version);
        world.replace("../hostile/extension.toml", "For a test.", SCRIPT);
        server.publish(&hostile).arg("--allow-unsafe-tool-names").ok();
    }
    server
}

#[test]
fn no_text_of_a_package_or_of_a_search_becomes_markup() {
    let world = World::new();
    let server = stocked(&world);
    for path in ["/", "/packages/test.hostile", &format!("/?q={SCRIPT}")] {
        let (status, page) = server.get(path);
        assert_eq!(status, 200);
        assert_contains(&page, "&lt;script&gt;window.ran=1&lt;/script&gt;");
        for markup in ["<script", "<img src=x", "href=\"javascript", "href=\"/v1/token", "src=\"https"] {
            assert!(!page.to_lowercase().contains(markup), "{markup} is in {path}");
        }
    }
    assert!(server.get("/packages/test.hostile").1.matches("<blockquote>").count() < 100);
    let wrong = [
        "/packages/test.absent",
        "/packages/test.release/9.9.9",
        "/packages/%3Cb%3E",
        "/absent",
        "/?page=x",
        "/?page=9",
    ];
    assert_eq!(wrong.map(|path| server.get(path).0), [404, 404, 404, 404, 400, 200]);
    assert_eq!(server.get(&format!("/v1/search?q={}", "a".repeat(257))).0, 400);
}

#[test]
fn a_long_list_has_pages_and_behind_a_proxy_links_go_by_the_public_url() {
    let world = World::new();
    super::shelve(&world, &super::notes(&world, "1.0.0")).ok();
    let index = world.read("../registry/v1/index/test/notes.jsonl");
    (10..50).for_each(|number| world.write(format!("../registry/v1/index/test/notes-{number}.jsonl"), &index));
    let server = Shelf::in_folder(&world).serve_with(|tenon| tenon.args(["--url", "https://example.invalid/tenon/"]));
    let [first, second] = ["/?q=notes", "/?q=notes&page=2"].map(|path| server.get(path).1);
    assert_eq!([&first, &second].map(|page| page.matches("href=\"/tenon/packages/").count()), [30, 11]);
    assert_contains(&first, "href=\"/tenon/?q=notes&amp;page=2\"");
    assert_contains(
        server.get("/packages/test.notes").1,
        "TENON_REGISTRY=https://example.invalid/tenon tenon add test.notes@1.0.0",
    );
    let found = server.tenon(["search", "notes", "-n", "2"]).ok();
    assert_contains(&found, "\ntest.notes     1.0.0");
    assert_contains(&found, "\ntest.notes-10  1.0.0    For a test.\nand 39 more");
}

/// With `TENON_SCREENSHOTS` set to a folder, it leaves pictures there.
#[test]
#[ignore = "needs Node, `npm ci` and Chromium"]
fn a_person_finds_reads_and_installs_a_package_in_chromium_on_a_desk_and_a_phone() {
    let world = World::new();
    let server = stocked(&world);
    let script = repository().join("crates/tenon-cli/tests/cli/registry/fixtures/browse.js");
    let node = world.tenon([]).binary("node").arg(script).arg(&server.url).args(std::env::var_os("TENON_SCREENSHOTS"));
    let seen = node.env("PATH", std::env::var_os("PATH").unwrap()).ok();
    let line = seen.lines().find(|line| line.starts_with("TENON_REGISTRY=")).unwrap();
    let shell = world.tenon(["-c", &format!("{line} --yes")]).binary("/bin/sh");
    shell.env("PATH", std::path::Path::new(env!("CARGO_BIN_EXE_tenon")).parent().unwrap()).ok();
    assert_eq!(world.listed("version"), serde_json::json!(["1.1.0"]));
    assert_snapshot!(seen.replace(&server.url, "[URL]"));
}
