//! What a registry does not take. The server is also sent each package raw, by a client that checks nothing.

use insta::assert_snapshot;
use serde_json::json;
use tenon_model::limits::{ARCHIVE_BYTES, PACKAGE_BYTES};

use super::shelf::archive_of;
use super::{PASSING, Shelf, at_version, draft, errors, notes, shelve};
use crate::support::{Draft, World, assert_contains, eventually};

pub(super) fn each_refusal(shelf: &Shelf<'_>) {
    let (world, server) = (shelf.world, shelf.serve());
    server.publish(&notes(world, "1.0.0")).ok();
    let next = |draft: Draft<'_>| drop(at_version(world, draft, "1.1.0"));
    let good = || draft(world, "notes", "next");
    let edited = |old: &str, new: &str| {
        next(good());
        world.replace("../notes/extension.toml", old, new);
    };
    let cases: [(&str, u16, &dyn Fn()); 11] = [
        ("test-failed", 422, &|| next(good().tests("smoke", "test('adds', () => expect(1 + 1).toBe(3));"))),
        ("test-failed", 422, &|| next(good().tests("smoke", "test('idles', () => {});"))),
        ("no-tests", 422, &|| next(world.extension("notes").tool("notes", "return 1;"))),
        ("tool-name", 422, &|| next(good().tool("kb.lookup", "return 1;").tool("kb-store", "return 1;"))),
        ("tool-name", 422, &|| {
            next(good().code("extension.tool(['kb', 'all'].join(':'), { description: 'A.', run: () => 1 });"))
        }),
        ("version-step", 422, &|| next(world.extension("notes").tool("jot", "return 1;").tests("smoke", PASSING))),
        ("version-step", 422, &|| drop(at_version(world, good().capabilities("env = [\"CI\"]"), "1.0.1"))),
        ("version-exists", 409, &|| edited("1.1.0", "1.0.0+again")),
        ("publisher", 403, &|| edited("test.notes", "other.notes")),
        ("api-version", 422, &|| edited("api = \"1.0\"", "api = \"1.99\"")),
        ("limit", 422, &|| {
            next(good());
            std::fs::File::create(world.path("../notes/large")).unwrap().set_len(PACKAGE_BYTES as u64 + 1).unwrap();
        }),
    ];
    let (before, mut shown) = (shelf.files(), String::new());
    for (code, status, write) in cases {
        std::fs::remove_dir_all(world.path("../notes")).unwrap();
        write();
        let locally = errors(&server.tenon(["publish", "../notes", "--dry-run"]).json());
        assert!(!locally.is_empty() && locally.iter().all(|it| it["code"] == code), "{code}: {locally:#?}");
        shown += &server.tenon(["publish", "../notes"]).fails(code);
        let archive = if code == "limit" { claiming(PACKAGE_BYTES as u64 + 1) } else { archive_of(world, "../notes") };
        let (answered, answer) = server.upload(archive);
        assert_eq!((answered, errors(&answer)), (status, locally.clone()));
        match code {
            "test-failed" | "no-tests" => assert_eq!(errors(&world.tenon(["test", "../notes"]).json()), locally),
            "tool-name" | "api-version" => assert_eq!(errors(&world.tenon(["check", "../notes"]).json()), locally),
            _ => {}
        }
        assert_eq!(shelf.files(), before, "{code}");
    }
    insta::allow_duplicates!(assert_snapshot!(shown));
    eventually("the gates' files are gone", || shelf.leftovers() == 0);
    std::fs::remove_dir_all(world.path("../notes")).unwrap();
    server
        .publish(&at_version(world, world.extension("notes").tool("jot", "return 1;").tests("smoke", PASSING), "2.0.0"))
        .ok();
}

/// The start of an archive whose first file is this long.
fn claiming(length: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path("large").unwrap();
    header.set_size(length);
    header.set_cksum();
    let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut archive, header.as_bytes()).unwrap();
    archive.finish().unwrap()
}

#[test]
fn an_upload_that_is_too_long_or_no_package_is_refused() {
    let world = World::new();
    let shelf = Shelf::in_folder(&world);
    let (server, before) = (shelf.serve(), shelf.files());
    world.write("../stray/notes.txt", "no manifest");
    let uploads = [vec![0; ARCHIVE_BYTES + 1], vec![0; ARCHIVE_BYTES], Vec::new(), archive_of(&world, "../stray")];
    let answers =
        uploads.map(|upload| server.upload(upload)).map(|(status, it)| json!([status, errors(&it)[0]["code"]]));
    assert_eq!(json!(answers), json!([[413, "limit"], [422, "archive"], [422, "archive"], [422, "manifest-missing"]]));
    assert_eq!(shelf.files(), before);
}

#[test]
fn a_package_that_passes_only_with_a_file_that_is_left_out_is_refused() {
    let world = World::new();
    let test = "import { two } from './local.ts'; test('adds', () => expect(two).toBe(2));";
    let extension =
        draft(&world, "notes", "").tests("smoke", test).file("tests/local.ts", "export const two = 2;").write();
    extension.write(".gitignore", "local.ts");
    extension.test().ok();
    shelve(&world, &extension).fails("import");
    extension.write(".gitignore", "");
    shelve(&world, &extension).ok();
}

#[test]
fn stricter_input_and_changed_rows_are_held_against_the_release_below_even_past_a_pre_release() {
    let world = World::new();
    let publish = |version: &str, state: u32, longest: u32| {
        let row = format!("s.object({{ text: s.string({{ maxLength: {longest} }}) }})");
        let collections = format!("{{ notes: tenon.collection({row}, {{ key: (row) => row.text }}) }}");
        let extension = world
            .extension("notes")
            .options(&format!("{{ state: {{ version: {state}, collections: {collections} }} }}"));
        let extension = extension.tool_with("keep", &format!("input: {row}"), "return 1;").tests("smoke", PASSING);
        shelve(&world, &at_version(&world, extension, version))
    };
    publish("1.0.0", 1, 80).ok();
    publish("1.1.0-rc.1", 1, 80).ok();
    world.tenon(["yank", "test.notes@1.0.0", "--registry", "../registry"]).ok();
    let refusal = publish("1.1.0", 1, 40).fails("version-step");
    assert_contains(&refusal, "the input of tool keep is stricter: `text` now has \"maxLength\": 40");
    assert_contains(&refusal, "the state version is still 1, and collections changed since 1.1.0-rc.1: `notes`");
    publish("2.0.0", 1, 40).fails("state-version");
    publish("2.0.0", 2, 40).ok();
    publish("1.0.1", 1, 80).ok();
}

#[test]
fn a_registry_that_is_not_set_or_is_misnamed_says_so() {
    let world = World::new();
    let (extension, server) = (notes(&world, "1.0.0"), Shelf::in_folder(&world).serve());
    let mut shown =
        world.tenon(["publish", &extension.folder]).fails("registry") + &world.add("test.notes").fails("source");
    for registry in ["extensions.example.invalid", "s3://bucket", "ftp://127.0.0.1", "http://me:secret@127.0.0.1", ""] {
        shown += &world.tenon(["publish", &extension.folder, "--registry", registry]).fails("registry");
    }
    shown += &server.tenon(["add", "test.absent"]).fails("not_found");
    shown +=
        &server.tenon(["add", "test.absent"]).env("TENON_REGISTRY", format!("{}/v1", server.url)).fails("registry");
    shown += &server.tenon(["yank", "test.absent@1.0.0"]).fails("not_found");
    shown += &server.tenon(["yank", "test.notes@1.0"]).fails("usage");
    assert_snapshot!(shown.replace(&server.url, "[URL]"));
    server.publish(&extension).env("TENON_REGISTRY", format!(" {}/\n", server.url.to_uppercase())).ok();
}
