//! Archives that no package may be.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use crate::support::{World, assert_contains};

const MANIFEST: &str =
    "[extension]\nid = \"test.packed\"\nversion = \"1.0.0\"\napi = \"1.0\"\ndescription = \"Packed.\"\n";

/// Written by hand, since the library would not write these names.
fn entry(kind: EntryType, path: &str, link: &str, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn file(path: &str, text: &str) -> Vec<u8> {
    let mut bytes = [&entry(EntryType::Regular, path, "", text.len() as u64), text.as_bytes()].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn link(path: &str, target: &str) -> Vec<u8> {
    entry(EntryType::Symlink, path, target, 0)
}

fn archive(entries: &[Vec<u8>]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(&[&entries.concat()[..], &[0; 1024]].concat()).unwrap();
    packed.finish().unwrap()
}

#[test]
fn a_bad_archive_is_refused_and_leaves_nothing() {
    let world = World::new();
    let absolute = world.root.join("escaped").display().to_string();
    let many: Vec<u8> = (0..10_000).flat_map(|number| file(&format!("f{number}"), "")).collect();
    let cases = [
        (file("../escaped", "x"), "archive", "is not a path inside the package"),
        (file("a/../../escaped", "x"), "archive", "is not a path inside the package"),
        (file(&absolute, "x"), "archive", "is not a path inside the package"),
        (entry(EntryType::Directory, "../escaped/", "", 0), "archive", "is not a path inside the package"),
        (link("out", "../decoy"), "archive", "out of the package"),
        (link("out", "/"), "archive", "out of the package"),
        ([file("a/b", ""), link("a/up", ".."), link("out", "a/up/..")].concat(), "archive", "out of the package"),
        ([link("a", "b"), link("b", "a")].concat(), "archive", "leads nowhere"),
        ([link("in", "."), file("in/escaped", "x")].concat(), "archive", "lies below a file or a link"),
        (entry(EntryType::Link, "hard", "extension.toml", 0), "archive", "is neither a file"),
        (entry(EntryType::Fifo, "pipe", "", 0), "archive", "is neither a file"),
        (file("./extension.toml", MANIFEST), "archive", "is there twice"),
        (entry(EntryType::Regular, "huge", "", 129 << 20), "limit", "over the limit of 128 MiB"),
        (many, "limit", "over the limit of 10000 files"),
    ];
    for (entries, code, words) in cases {
        world.write("../bad.tar.gz", archive(&[file("extension.toml", MANIFEST), entries]));
        assert_contains(world.add("../bad.tar.gz").fails(code), words);
    }
    let good = archive(&[file("extension.toml", MANIFEST), file("a/b", "x"), link("a/c", "../a/b"), link("d", "a")]);
    let mut flipped = good.clone();
    flipped[good.len() - 6] ^= 1;
    for damaged in [&good[..good.len() - 4], &good[..40], &flipped, b"PK\x03\x04", b""] {
        world.write("../bad.tar.gz", damaged);
        world.add("../bad.tar.gz").fails("archive");
    }
    assert!(
        !world.exists("tenon.toml") && !world.exists("../escaped") && !world.exists("../tenon-home/cache/packages")
    );
    world.write("../good.tar.gz", good);
    world.add("../good.tar.gz").ok();
}

#[test]
fn one_from_tar_installs_with_its_wrapping_folder_and_without_its_git_folder() {
    let world = World::new();
    let entries = [file("./p/extension.toml", MANIFEST), file("./p/.git/hooks/post-checkout", "x")];
    world.write("vendor/packed", archive(&[entry(EntryType::Directory, "./", "", 0), entries.concat()]));
    world.add("vendor/packed").ok();
    assert!(!world.copy_of("test.packed").join(".git").exists());
    world.elsewhere(["sync", "--yes", "--locked", "--offline"]).ok();
    world.write("vendor/packed", archive(&[file("extension.toml", &MANIFEST.replace("Packed", "Swapped"))]));
    std::fs::remove_dir_all(world.root.join("other-home")).unwrap();
    world.elsewhere(["sync", "--yes"]).fails("hash-mismatch");
}
