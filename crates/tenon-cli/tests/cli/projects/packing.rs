//! `tenon pack`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{World, assert_contains};

#[test]
fn it_leaves_out_secrets_and_what_is_ignored_or_excluded() {
    let world = World::new();
    let extension = super::saying(&world, "hello", "hi");
    world.replace("../hello/extension.toml", "api =", "exclude = [\"./notes\", \"*.psd\"]\napi =");
    world.git(["init", ".."]);
    world.write("../.gitignore", "*.log\n");
    extension.write(".gitignore", "dist/\n!.env\n");
    let left_out = [
        ".env",
        "src/.env.local",
        "dist/a.js",
        "run.log",
        "notes/a.md",
        "art/a.psd",
        "node_modules/unused/a.js",
        "tenon.lock",
    ];
    left_out.iter().chain(&[".env.example", "art/a.png"]).for_each(|path| extension.write(path, "x"));
    let pack = || world.tenon(["pack"]).in_folder("../hello").json();
    assert_eq!(pack()["files"], json!([".env.example", ".gitignore", "art/a.png", "extension.toml", "src/index.ts"]));
    assert_eq!(pack()["path"], "test.hello-1.0.0.tar.gz");
    let into_itself = || world.tenon(["pack", "--out", "out/a.tgz"]).in_folder("../hello").json()["hash"].take();
    assert_eq!([pack()["hash"].take(), into_itself()], [into_itself(), into_itself()]);
    extension.write(".gitignore", "src\n");
    assert_contains(world.tenon(["pack", "../hello"]).fails("import"), "needs src/index.ts, which is left out");
}

#[test]
fn the_same_files_give_the_same_bytes_and_the_hash_of_a_copy() {
    let world = World::new();
    let extension = super::saying(&world, "hello", "hi");
    extension.write(&format!("{}/run.sh", "long".repeat(40)), "");
    let pack = || {
        (
            world.tenon(["pack", "../hello", "--out", "a.tgz"]).json()["hash"].take(),
            fs::read(world.path("a.tgz")).unwrap(),
        )
    };
    let first = pack();
    let source = File::open(world.path("../hello/src/index.ts")).unwrap();
    source
        .set_modified(std::time::UNIX_EPOCH)
        .and_then(|()| source.set_permissions(PermissionsExt::from_mode(0o600)))
        .unwrap();
    assert_eq!(pack(), first);
    for source in ["a.tgz", "../hello"] {
        world.add(source).arg("--copy").ok();
        assert_eq!(world.listed("hash")[0], first.0);
    }
    source.set_permissions(PermissionsExt::from_mode(0o700)).unwrap();
    assert_ne!(pack().0, first.0);
    world.write("../decoy", "");
    world.link("../hello/out", "../decoy");
    assert_contains(world.tenon(["pack", "../hello"]).fails("archive"), "out of the package");
}

#[test]
fn it_holds_the_modules_that_code_and_tests_import_with_their_licences() {
    let world = World::new();
    let draft = world.extension("user").code("import { word } from '@a/words';").tool("say", "return word;");
    let extension =
        draft.tests("a", "import checker from 'checker'; test('a', () => expect(checker).toBe(1));").write();
    let modules = [
        (".pnpm/words/node_modules/@a/words/package.json", "{\"main\": \"lib/a.js\", \"type\": \"module\"}"),
        (".pnpm/words/node_modules/@a/words/lib/a.js", "export const word = 'packed';"),
        (".pnpm/words/node_modules/@a/words/lib/unused.js", ""),
        (".pnpm/words/node_modules/@a/words/LICENSE.md", ""),
        ("checker/index.js", "module.exports = 1;"),
        ("@a/other/index.js", ""),
    ];
    modules.iter().for_each(|(path, text)| extension.write(&format!("node_modules/{path}"), text));
    extension.write(".gitignore", "node_modules\n");
    world.link("../user/node_modules/@a/words", "../.pnpm/words/node_modules/@a/words");
    insta::assert_snapshot!(format!("{:#}", world.tenon(["pack", "../user"]).json()["files"]));
    fs::remove_dir_all(world.path("../user")).unwrap();
    world.add("test.user-1.0.0.tar.gz").ok();
    assert_eq!(world.call("say").ok(), "packed");
    world.tenon(["test"]).arg(world.copy_of("test.user")).ok();
}

#[test]
fn one_that_runs_node_holds_its_dependencies_whole() {
    let world = World::new();
    let extension = world.extension("server").capabilities("run = [\"node\"]").write();
    extension.write("package.json", "{\"dependencies\": {\"a\": \"1\"}, \"devDependencies\": {\"dev\": \"1\"}}");
    assert_contains(world.tenon(["pack", "../server"]).fails("import"), "npm install");
    extension.write("node_modules/a/package.json", "{\"dependencies\": {\"b\": \"1\"}}");
    ["a/data/x", "b/index.js", "dev/index.js"]
        .iter()
        .for_each(|path| extension.write(&format!("node_modules/{path}"), ""));
    let files = [
        "extension.toml",
        "node_modules/a/data/x",
        "node_modules/a/package.json",
        "node_modules/b/index.js",
        "package.json",
    ];
    assert_eq!(world.tenon(["pack", "../server"]).json()["files"], json!(files));
}
