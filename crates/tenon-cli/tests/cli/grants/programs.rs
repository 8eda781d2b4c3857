//! `run` and `env`.

use serde_json::json;

use crate::support::{Extension, World, assert_contains};

fn runner<'a>(world: &'a World, capabilities: &str) -> Extension<'a> {
    let draft = world.extension("runner").capabilities(capabilities);
    draft
        .tool("run", "return ctx.run(input.argv, input.options);")
        .tool("variable", "return ctx.env(input.name) ?? 'unset';")
        .write()
}

#[test]
fn run_starts_the_programs_that_it_names() {
    let world = World::new();
    world.write("sub/file", "");
    world.write_script("tools/own", "printf own");
    world.write_script("sh", "printf impostor");
    let runner = runner(&world, "run = [\"sh\", \"tools/own\"]");
    let run = |input| runner.call("run").input(input);
    let script = json!({ "argv": ["sh", "-c", "cat; pwd >&2; exit 4"], "options": { "stdin": "in", "cwd": "sub" } });
    let cwd = format!("{}\n", world.path("sub").display());
    assert_eq!(run(script).json()["value"], json!({ "code": 4, "stdout": "in", "stderr": cwd, "truncated": false }));
    assert_eq!(run(json!({ "argv": ["./tools/own"] })).json()["value"]["stdout"], "own");
    for program in ["cat", "/bin/sh", "./sh", "tools/../sh"] {
        run(json!({ "argv": [program] })).fails("not-granted");
    }
    run(json!({ "argv": ["sh"], "options": { "cwd": ".." } })).fails("not-granted");
    assert_contains(run(json!({ "argv": ["sh"] })).args(["--deny", "run:sh"]).fails("not-granted"), "`run:sh`");
    run(json!({ "argv": ["sh", "-c", "sleep 600"], "options": { "timeoutMs": 100 } })).fails("deadline");
    let found = run(json!({ "argv": ["sh", "-c", "printf real"] })).env("PATH", ".::/usr/bin:/bin").json();
    assert_eq!(found["value"]["stdout"], "real");
}

#[test]
fn run_is_withheld_from_code_and_from_declarative_tools() {
    let world = World::new();
    runner(&world, "").call("run").input(json!({ "argv": ["true"] })).fails("not-granted");
    let plain = world.extension("plain").capabilities("run = [\"bash\"]").bash().write();
    plain.bash("true").args(["--deny", "run"]).fails("not-granted");
    plain.bash("true").ok();
}

#[test]
fn env_shows_code_the_variables_that_it_names() {
    let world = World::new();
    let runner = runner(&world, "env = [\"MODE\", \"ABSENT\"]");
    let variable =
        |name: &str| runner.call("variable").arg(format!("name={name}")).env("MODE", "fast").env("PRIVATE", "x");
    assert_eq!(variable("MODE").ok(), "fast");
    assert_eq!(variable("ABSENT").ok(), "unset");
    assert_contains(variable("PRIVATE").fails("not-granted"), "`env:PRIVATE`");
    variable("MODE").args(["--deny", "env:MODE"]).fails("not-granted");
}

#[test]
fn a_program_has_a_clean_environment_and_a_scratch_home() {
    let world = World::new();
    let plain = world.extension("plain").capabilities("run = [\"bash\"]\nenv = [\"MODE\"]").bash().write();
    let bash = |script: &str| plain.bash(script).env("MODE", "fast").env("PRIVATE", "x").env("LANG", "C.UTF-8");
    let variables = "printf '%s,' \"$MODE\" \"$PRIVATE\" \"$TENON_HOME\" \"$LANG\"";
    assert_eq!(bash(variables).ok(), "fast,,,C.UTF-8,");
    assert_eq!(bash(variables).args(["--deny", "env"]).ok(), ",,,C.UTF-8,");

    let home = bash("echo note > ~/note && mktemp > /dev/null && printf $HOME").ok();
    assert!(!world.home.join("note").exists() && !world.exists(format!("{home}/note")));
    bash("cat ~/note").fails("program-failed");
}

#[test]
fn git_reads_a_repository_and_cannot_commit_to_it() {
    let world = World::new();
    world.git(["init"]);
    world.git(["commit", "--allow-empty", "--message", "First"]);
    let plain = world.extension("plain").capabilities("run = [\"bash\"]\nwrite = [\".\"]").bash().write();
    assert_eq!(plain.bash("touch new && git status --short && git log --format=%s").ok(), "?? new\nFirst\n");
    plain.bash("git -c user.name=a -c user.email=a@b commit --allow-empty -m Second").fails("program-failed");
    assert_eq!(world.git(["log", "--format=%s"]), "First\n");
}
