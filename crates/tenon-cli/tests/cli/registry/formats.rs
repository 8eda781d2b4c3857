//! A store of format 1 still works, and a newer one is refused by name.

use super::{Served, Shelf, at_version, draft};
use crate::support::{World, assert_contains, repository};

/// Its hash is in the fixture's `tokens` folder.
const TOKEN: &str = "fixture";
const INDEX: &str = "../registry/v1/index/test/notes.jsonl";

fn with_fixture() -> World {
    let world = World::new();
    let fixture = repository().join("crates/tenon-cli/tests/cli/registry/fixtures/store-1");
    world.tenon(["-R"]).binary("cp").args([fixture, world.path("../registry")]).ok();
    world.write("tenon.toml", "registry = \"../registry\"\n");
    world
}

#[test]
fn a_store_of_format_1_is_read_served_and_published_to() {
    let world = with_fixture();
    world.add("test.notes").ok();
    assert_eq!(world.call("notes").ok().trim(), "1.0.0");
    let server = Served { token: TOKEN.to_owned(), ..Shelf::in_folder(&world).serve() };
    assert_contains(server.get("/packages/test.notes").1, "1 test passed");
    let publish = |version| {
        let extension = at_version(&world, draft(&world, "notes", "").tool("more", "return 1;"), version);
        server.publish(&extension).args(["--registry", &server.url])
    };
    publish("1.0.1").fails("version-step");
    publish("1.1.0").ok();
}

#[test]
fn an_index_that_git_or_an_editor_has_respelled_reads_the_same() {
    let world = with_fixture();
    world.write(INDEX, format!("\u{feff}{}\r\n", world.read(INDEX).replace('\n', "\r\n")));
    world.add("test.notes").ok();
}

#[test]
fn a_newer_format_is_refused_by_name_and_hides_no_other_package() {
    let world = with_fixture();
    super::shelve(&world, &draft(&world, "other", "").write()).ok();
    world.replace(INDEX, "\"format\":1", "\"format\":2");
    assert_contains(world.add("test.notes").fails("stored-format"), "has format 2, and this Tenon reads up to 1");
    let (shelf, found) = (Shelf::in_folder(&world), world.tenon(["search"]).json());
    assert_eq!((found["total"].as_u64(), found["diagnostics"][0]["code"].as_str()), (Some(1), Some("stored-format")));
    assert_eq!(shelf.serve().get("/v1/search").1.matches("\"id\"").count(), 1);
    world.replace("../registry/v1/registry.json", "1", "2");
    shelf.operate("serve").args(["--listen", "0"]).fails("stored-format");
    world.add("test.absent").fails("stored-format");
}
