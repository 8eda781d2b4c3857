use std::os::unix::fs::symlink;

use tenon_model::Code;
use tenon_model::protocol::ImportKind::{self, Import, Require};
use tenon_package::Sources;

use crate::Scratch;

fn resolve(scratch: &Scratch, specifier: &str, kind: ImportKind) -> Result<String, Code> {
    let found = Sources::new(&scratch.package().folder).resolve(specifier, "src/index.ts", kind);
    found.map(Option::unwrap).map_err(|problem| problem.code)
}

#[test]
fn a_module_is_found_by_any_of_its_usual_spellings() {
    let scratch = Scratch::new(&[("src/util.ts", ""), ("src/lib/index.ts", "")]);
    for specifier in ["./util", "./util.ts", "./util.js", "../src/util.ts"] {
        assert_eq!(resolve(&scratch, specifier, Import).unwrap(), "src/util.ts");
    }
    assert_eq!(resolve(&scratch, "./lib", Import).unwrap(), "src/lib/index.ts");
    assert_eq!(resolve(&scratch, "./other", Import), Err(Code::Import));
}

#[test]
fn a_package_gives_the_build_that_needs_no_node() {
    let exports = r#"{ "exports": { "node": "./node.js", "require": "./old.cjs", "browser": "./web.js" } }"#;
    let files = [("package.json", exports), ("node.js", ""), ("old.cjs", ""), ("web.js", "")];
    let scratch = Scratch::new(&[]);
    files.iter().for_each(|(name, text)| scratch.write(&format!("node_modules/dual/{name}"), text));
    assert_eq!(resolve(&scratch, "dual", Import).unwrap(), "node_modules/dual/web.js");
    assert_eq!(resolve(&scratch, "dual", Require).unwrap(), "node_modules/dual/old.cjs");
    assert_eq!(resolve(&scratch, "dual/node.js", Import), Err(Code::Import));
}

#[test]
fn a_node_builtin_is_refused_unless_a_package_stands_in_for_it() {
    let scratch = Scratch::new(&[("node_modules/events/index.js", "")]);
    for specifier in ["fs", "node:fs", "fs/promises", "node:events"] {
        assert_eq!(resolve(&scratch, specifier, Import), Err(Code::NodeBuiltin), "{specifier}");
    }
    assert_eq!(resolve(&scratch, "events", Import).unwrap(), "node_modules/events/index.js");
}

#[test]
fn a_link_is_followed_inside_the_package_and_nothing_leads_out() {
    let scratch = Scratch::new(&[
        ("src/index.ts", ""),
        ("node_modules/.store/linked/index.js", ""),
        ("../decoy.json", "{}"),
        ("../node_modules/hoisted/index.js", ""),
    ]);
    symlink(".store/linked", scratch.path("node_modules/linked")).unwrap();
    symlink("../../decoy.json", scratch.path("src/relative.json")).unwrap();
    symlink(scratch.path("../decoy.json"), scratch.path("src/absolute.json")).unwrap();
    assert_eq!(resolve(&scratch, "linked", Import).unwrap(), "node_modules/.store/linked/index.js");
    let absolute = scratch.path("../decoy.json").display().to_string();
    for specifier in ["../../decoy.json", "./relative.json", "./absolute.json", "hoisted", &absolute] {
        assert_eq!(resolve(&scratch, specifier, Import), Err(Code::Import), "{specifier}");
    }
    let sources = Sources::new(&scratch.package().folder);
    assert_eq!(sources.read("src/relative.json").unwrap_err().code, Code::NotGranted);
}
