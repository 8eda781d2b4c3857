//! Imitation toolchains in a scratch home: a program reads what it needs of its own, and nothing beside it.

use tenon_sandbox::{Confinement, Error, Program};

use crate::fixture::World;

crate::tests![
    a_plain_prefix,
    a_pyenv_shim,
    a_rustup_proxy,
    a_script_whose_interpreter_is_under_nvm,
    asdf_and_mise_shims,
    a_volta_shim,
    a_venv_made_from_conda,
    programs_in_local_bin,
    the_home_and_the_workspace_are_no_prefix,
    a_private_or_hidden_folder_inside_a_toolchain_stays_closed,
    what_the_confined_side_wrote_exposes_nothing,
];

/// A tool that runs its argument as a script.
const TOOL: &str = "#!/bin/sh\neval \"$1\"";

struct Setup<'a> {
    world: &'a World,
    executable: &'a str,
    search_path: &'a [&'a str],
    confinement: Confinement,
}

impl<'a> Setup<'a> {
    fn new(world: &'a World, executable: &'a str, search_path: &'a [&'a str]) -> Setup<'a> {
        Setup { world, executable, search_path, confinement: world.grant(&[], &[]) }
    }

    fn program(&self, script: &str) -> Program {
        let program = self.world.program(&format!("@/{}", self.executable), &[script], Some(self.confinement.clone()));
        Program { search_path: [self.world.paths(self.search_path), program.search_path.clone()].concat(), ..program }
    }

    #[track_caller]
    fn prints(&self, script: &str) -> String {
        self.world.stdout(self.program(script))
    }

    /// Makes all the files, and checks that the tool can read the `open` ones alone.
    #[track_caller]
    fn assert_reads(&self, open: &[&str], closed: &[&str]) {
        let all = [open, closed].concat();
        self.world.decoys(&all);
        let script =
            format!("cd @/; for file in {}; do if grep -q decoy $file; then echo $file; fi; done", all.join(" "));
        assert_eq!(self.prints(&script).lines().collect::<Vec<_>>(), open);
    }
}

fn a_plain_prefix() {
    let world = World::new();
    world.executable("x/bin/tool", TOOL);
    world.executable("y/bin/tool", TOOL);
    let setup = Setup::new(&world, "x/bin/tool", &["y/bin", "x/bin"]);
    setup.assert_reads(&["x/lib/a", "x/share/a", "x/libexec/a"], &["x/etc/a", "x/.env", "y/lib/a"]);
    assert_eq!(setup.prints("echo $PATH"), "@/x/bin:/usr/local/bin:/usr/bin:/bin");
}

fn a_pyenv_shim() {
    let world = World::new();
    world.executable("home/.pyenv/shims/python", "#!/bin/sh\nexec $PYENV_ROOT/libexec/pyenv \"$@\"");
    let choose = "#!/bin/sh\nexec $PYENV_ROOT/versions/$(cat .python-version)/bin/python \"$@\"";
    world.executable("home/.pyenv/libexec/pyenv", choose);
    world.executable("home/.pyenv/versions/3.1/bin/python", TOOL);
    world.write("work/.python-version", "3.1");
    let setup = Setup::new(&world, "home/.pyenv/shims/python", &["home/.pyenv/shims"]);
    setup.assert_reads(&["home/.pyenv/versions/3.1/lib/a", "home/.pyenv/version"], &["home/.pypirc", "work/source"]);
}

fn a_rustup_proxy() {
    let world = World::new();
    world.executable("home/.cargo/bin/rustup", TOOL);
    world.link("home/.cargo/bin/cargo", "rustup");
    let setup = Setup::new(&world, "home/.cargo/bin/cargo", &[]);
    setup.assert_reads(
        &["home/.rustup/settings.toml", "home/.rustup/toolchains/stable/lib/a"],
        &["home/.cargo/credentials.toml", "home/.cargo/config.toml", "home/.cargo/registry/a"],
    );
    assert_eq!(setup.prints("echo $RUSTUP_HOME"), "@/home/.rustup");

    world.decoys(&["moved/toolchains/a"]);
    let env = vec![("RUSTUP_HOME".into(), world.path("moved").to_str().unwrap().into())];
    assert_eq!(world.stdout(Program { env, ..setup.program("cat $RUSTUP_HOME/toolchains/a") }), "decoy");
}

fn a_script_whose_interpreter_is_under_nvm() {
    let world = World::new();
    world.executable("home/.nvm/versions/node/v1/bin/node", "#!/bin/sh\neval \"$2\"");
    world.executable("package/tool.js", "#!/usr/bin/env node\n");
    let setup = Setup::new(&world, "package/tool.js", &["home/.nvm/versions/node/v1/bin"]);
    Setup { confinement: world.grant(&["package"], &[]), ..setup }
        .assert_reads(&["home/.nvm/versions/node/v1/lib/a"], &["home/.nvm/versions/node/v1/etc/npmrc", "home/.npmrc"]);
}

fn asdf_and_mise_shims() {
    let world = World::new();
    world.write("home/.tool-versions", "node 1");
    world.executable("home/.asdf/shims/node", "#!/bin/sh\nexec asdf \"$@\"");
    world.executable("home/go/bin/asdf", TOOL);
    let asdf = Setup::new(&world, "home/.asdf/shims/node", &["home/.asdf/shims", "home/go/bin"]);
    asdf.assert_reads(&["home/.asdf/installs/node/1/lib/a"], &["home/.asdf/downloads/a"]);
    assert_eq!(asdf.prints("echo $ASDF_DATA_DIR; cat ~/.tool-versions"), "@/home/.asdf\nnode 1");

    world.write("home/.config/mise/config.toml", "[settings]\na = 1\n[tools]\nnode = '1'\n[env]\nTOKEN = 'decoy'\n");
    world.executable("home/.local/bin/mise", TOOL);
    world.link("home/.local/share/mise/shims/node", "@/home/.local/bin/mise");
    let mise = Setup::new(&world, "home/.local/share/mise/shims/node", &[]);
    mise.assert_reads(&["home/.local/share/mise/installs/node/1/lib/a"], &["home/.local/share/keyrings/a"]);
    let expected = "@/home/.local/share/mise\n[tools]\nnode = '1'";
    assert_eq!(mise.prints("echo $MISE_DATA_DIR; cat ~/.config/mise/config.toml"), expected);
}

fn a_volta_shim() {
    let world = World::new();
    world.executable("home/.volta/bin/volta-shim", TOOL);
    world.link("home/.volta/bin/node", "volta-shim");
    let setup = Setup::new(&world, "home/.volta/bin/node", &[]);
    setup.assert_reads(&["home/.volta/tools/image/node/a"], &["home/.volta/log/a"]);
    assert_eq!(setup.prints("echo $VOLTA_HOME"), "@/home/.volta");
}

fn a_venv_made_from_conda() {
    let world = World::new();
    world.executable("home/conda/bin/python3", TOOL);
    world.write("work/.venv/pyvenv.cfg", "home = @/home/conda/bin\n");
    world.link("work/.venv/bin/python", "python3");
    world.link("work/.venv/bin/python3", "@/home/conda/bin/python3");
    world.executable("work/.venv/bin/copy", TOOL);
    for executable in ["work/.venv/bin/python", "work/.venv/bin/copy"] {
        Setup::new(&world, executable, &[]).assert_reads(
            &["work/.venv/lib/a", "home/conda/conda-meta/a", "home/conda/lib/a", "home/conda/ssl/a"],
            &["work/source", "home/conda/.condarc"],
        );
    }
}

fn programs_in_local_bin() {
    let world = World::new();
    world.executable("home/.local/share/pipx/venvs/tool/bin/tool", TOOL);
    world.link("home/.local/bin/tool", "../share/pipx/venvs/tool/bin/tool");
    Setup::new(&world, "home/.local/bin/tool", &["home/.local/bin"]).assert_reads(
        &["home/.local/share/pipx/venvs/tool/lib/a", "home/.local/lib/python3/a"],
        &["home/.local/share/keyrings/a", "home/.local/state/a", "home/.local/bin/neighbour"],
    );
}

fn the_home_and_the_workspace_are_no_prefix() {
    let world = World::new();
    for (executable, closed) in
        [("home/bin/tool", "home/share/a"), ("work/bin/tool", "work/lib/a"), ("bin/tool", "lib/a")]
    {
        world.executable(executable, TOOL);
        Setup::new(&world, executable, &[]).assert_reads(&[], &[closed]);
    }
}

fn a_private_or_hidden_folder_inside_a_toolchain_stays_closed() {
    let world = World::new();
    world.executable("x/bin/tool", TOOL);
    let setup = Setup::new(&world, "x/bin/tool", &[]);
    let (beside, inside) = (["x/lib/a", "x/lib/src/other/a"], ["x/lib/src/app/a", "x/share/state/a"]);
    setup.assert_reads(&[beside, inside].concat(), &[]);
    let (private, hidden) = (world.paths(&["x/lib/src/app"]), world.paths(&["x/share/state"]));
    let setup = Setup { confinement: Confinement { private, hidden, ..Confinement::default() }, ..setup };
    setup.assert_reads(&beside, &inside);
    assert_eq!(setup.prints("ls @/x/lib/src/app || echo refused"), "refused");
}

fn what_the_confined_side_wrote_exposes_nothing() {
    let world = World::new();
    world.executable("home/project/bin/python3", TOOL);
    world.executable("work/venv/bin/tool", TOOL);
    world.link("work/venv/lib", "@/home/project/lib");
    world.write("work/venv/pyvenv.cfg", "home = @/home/project/bin\n");
    let writer = |executable, search_path| Setup {
        confinement: world.grant(&[], &["work"]),
        ..Setup::new(&world, executable, search_path)
    };
    writer("work/venv/bin/tool", &[]).assert_reads(&[], &["home/project/lib/a"]);

    world.link("work/link", "@/home/project/bin/python3");
    world.link("work/bin", "@/home/project/bin");
    world.executable("work/script", "#!@/home/project/bin/python3\n");
    for executable in ["work/link", "work/bin/python3", "work/script"] {
        let outcome = world.run(writer(executable, &["work/bin"]).program("true"));
        assert!(matches!(outcome, Err(Error::Start(_))), "{executable}: {outcome:?}");
    }
    // The user's own PATH vouches for it.
    writer("work/link", &["home/project/bin"]).assert_reads(&["home/project/lib/a"], &[]);
}
