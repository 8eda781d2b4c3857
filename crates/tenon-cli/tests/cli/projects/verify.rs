//! `tenon verify`.

use tenon_author::{Proof, Verifier};
use tenon_host::Settings;

use crate::support::{World, assert_contains, repository};

#[test]
fn it_passes_on_every_example() {
    let world = World::new();
    let examples = repository().join("examples").read_dir().unwrap().map(|entry| entry.unwrap().path());
    // The one that needs Node has a test of its own.
    let examples: Vec<_> = examples.filter(|path| path.is_dir() && !path.ends_with("mcp-bridge")).collect();
    assert!(examples.len() >= 6);
    for example in examples {
        assert_contains(world.tenon(["verify"]).arg(example).ok(), "12 of 12 proofs hold");
    }
    assert!(!world.exists("tenon.toml") && !world.exists("../tenon-home/projects"));
}

#[test]
fn a_package_that_needs_a_file_which_it_leaves_out_fails_as_an_archive() {
    let world = World::new();
    let draft = world
        .extension("lossy")
        .options("{ config: s.object({ name: s.string() }) }")
        .tool("say", "return await ctx.asset('word');");
    let test = "test('says', async () => expect((await (await memoryHost({ config: { name: '' } })).session().call('say')).text).toBe('hi'));";
    draft.file("word", "hi").file(".gitignore", "word").tests("say", test).write();
    insta::assert_snapshot!(world.tenon(["verify", "../lossy"]).run());
}

/// Most proofs are about Tenon as much as about the package, so each is shown a Tenon that has its one fault.
#[test]
fn each_proof_can_fail() {
    let world = World::new();
    let tool = "[tools.say]\ndescription = \"Says.\"\ncommand = [\"true\"]";
    world.extension("plain").capabilities("run = [\"true\"]").manifest(tool).write();
    let (ok, failed) = ("echo '{\"ok\": true}'; exit", "echo '{\"ok\": false}'; exit");
    let faults = [
        ("validate", format!("check*) {failed}")),
        ("refuse", "add*) touch tenon.lock".to_owned()),
        ("copy", "add*) set -- add \"$2\" --json --yes".to_owned()),
        ("link", "add*) set -- \"$@\" --copy".to_owned()),
        ("discover", "add*) set -- \"$@\" --deny tools".to_owned()),
        ("deny", format!("*watchdog*) {ok}")),
        ("test", format!("test*) {failed}")),
        ("disable", format!("disable*) {ok}")),
        ("precedence", format!("*--user*) {ok}")),
        ("doctor", format!("doctor*) {ok}")),
        ("remove", format!("remove*) {ok}")),
        ("archive", "*second.tar.gz*) touch \"$2/extra\"".to_owned()),
    ];
    let mut settings = Settings::new(world.workspace.clone());
    settings.environment.insert("PATH".into(), "/usr/bin:/bin".into());
    for (proof, (name, fault)) in Proof::ALL.iter().zip(faults) {
        assert_eq!(proof.name, name);
        for (fault, holds) in [("never) :", true), (fault.as_str(), false)] {
            world.write_script(
                "tenon",
                &format!("case \"$*\" in {fault};; esac; exec {} \"$@\"", env!("CARGO_BIN_EXE_tenon")),
            );
            let outcome =
                (proof.prove)(&Verifier::new(world.path("tenon"), &settings, &world.path("../plain")).unwrap());
            assert_eq!(outcome.is_ok(), holds, "{name}: {outcome:?}");
        }
    }
}
