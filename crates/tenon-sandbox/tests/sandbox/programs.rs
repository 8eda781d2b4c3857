//! Arguments, streams, the environment and the scratch home: what is the same for every run.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use tenon_sandbox::{Confinement, Error, Output, Program, find_program};

use crate::fixture::World;

crate::tests![
    streams_and_the_exit_code_come_back,
    arguments_arrive_byte_for_byte,
    large_streams_flow_and_are_cut_at_the_limit,
    the_environment_is_clean,
    a_program_inherits_no_descriptor_or_signal_state,
    the_scratch_home_goes_whatever_is_in_it,
    paths_need_not_be_utf8,
    what_cannot_start_is_explained,
    programs_are_found_on_absolute_entries_only,
    git_runs_confined,
];

fn both(world: &World) -> [Option<Confinement>; 2] {
    [None, Some(world.grant(&[], &[]))]
}

fn streams_and_the_exit_code_come_back() {
    let world = World::new();
    for confinement in both(&world) {
        let program = world.shell("cat; echo warning >/dev/stderr; exit 3", confinement.clone());
        let output = world.run(Program { stdin: b"in\0put".into(), ..program }).unwrap();
        assert_eq!(
            output,
            Output { code: 3, stdout: b"in\0put".into(), stderr: b"warning\n".into(), truncated: false }
        );
        assert_eq!(world.run(world.shell("kill -TERM $$", confinement)).unwrap().code, 128 + libc::SIGTERM);
    }
}

fn arguments_arrive_byte_for_byte() {
    let world = World::new();
    let odd = "$$ $& '\"`x`\n{{x}} é";
    let program = world.program("/bin/sh", &["-c", "printf '[%s]' \"$@\"", "sh", odd, ""], Some(world.grant(&[], &[])));
    assert_eq!(world.stdout(program), format!("[{odd}][]"));
}

fn large_streams_flow_and_are_cut_at_the_limit() {
    let world = World::new();
    let input = vec![b'x'; 3 << 20];
    for (script, output_limit, kept, truncated) in
        [("cat", 3 << 20, 3 << 20, false), ("cat", 1000, 1000, true), ("cat >&2", 0, 0, true), ("true", 9, 0, false)]
    {
        let program = world.shell(script, Some(world.grant(&[], &[])));
        let output = world.run(Program { stdin: input.clone(), output_limit, ..program }).unwrap();
        assert_eq!((output.code, output.stdout.len(), output.truncated), (0, kept, truncated), "{script}");
    }
}

fn the_environment_is_clean() {
    let world = World::new();
    world.decoys(&["home/bin/decoy"]);
    let [trusted, confined] = both(&world).map(|confinement| {
        let search_path = vec![world.path("home/bin"), ".".into(), "/usr/bin".into()];
        let env = vec![("LANG".into(), "C".into()), ("HOME".into(), "/elsewhere".into())];
        let text = world.stdout(Program { search_path, env, ..world.program("/usr/bin/env", &[], confinement) });
        let scratch = text.split('/').find(|part| part.starts_with("run-")).unwrap();
        text.replace(scratch, "run")
    });
    assert_eq!(trusted, "HOME=@/home\nLANG=C\nPATH=@/home/bin:/usr/bin\nTMPDIR=@/scratch/run/home/tmp");
    assert_eq!(confined, "HOME=@/scratch/run/home\nLANG=C\nPATH=/usr/bin\nTMPDIR=@/scratch/run/home/tmp");
}

fn a_program_inherits_no_descriptor_or_signal_state() {
    let world = World::new();
    for confinement in both(&world) {
        let open = "for n in $(seq 0 40); do if [ -e /proc/$$/fd/$n ]; then printf '%s ' $n; fi; done";
        assert_eq!(world.stdout(world.shell(open, confinement.clone())), "0 1 2");
        let broken_pipe = world.run(world.shell("(yes; echo $? >&2) | true", confinement)).unwrap();
        assert_eq!(broken_pipe.stderr, b"141\n");
    }
}

fn the_scratch_home_goes_whatever_is_in_it() {
    let world = World::new();
    world.decoys(&["home/kept"]);
    let script = "cd && mktemp && ln -s @/home link && mkdir -p shut/in && chmod 0 shut/in shut \
                  && mkdir -p $(printf 'deep/%.0s' $(seq 1500)) && chmod 0 .";
    world.allows(&world.grant(&[], &[]), &[script]);
    assert_eq!((world.list("scratch"), world.list("home")), (vec![], vec!["kept".to_owned()]));
}

fn paths_need_not_be_utf8() {
    let world = World::new();
    let cwd = world.root.join(OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&cwd).unwrap();
    let confinement = Confinement { write: vec![cwd.clone()], ..Confinement::default() };
    world.stdout(Program { cwd: cwd.clone(), ..world.shell("touch made", Some(confinement)) });
    assert!(cwd.join("made").exists());
}

fn what_cannot_start_is_explained() {
    let world = World::new();
    world.decoys(&["work/text"]);
    for confinement in both(&world) {
        let good = world.shell("true", confinement);
        for (program, expected) in [
            (Program { executable: "/no/such".into(), ..good.clone() }, "could not start /no/such: No such file"),
            (Program { executable: world.path("work/text"), ..good.clone() }, "text: Permission denied"),
            (Program { executable: "sh".into(), ..good.clone() }, "give an absolute path"),
            (Program { cwd: "/no/such".into(), ..good.clone() }, "could not start a program in /no/such"),
            (Program { argv: vec!["sh".into(), "a\0b".into()], ..good.clone() }, "nul byte"),
            (Program { argv: vec!["sh".into(), "x".repeat(4 << 20)], ..good.clone() }, "Argument list too long"),
            (Program { env: vec![("A=B".into(), "C".into())], ..good.clone() }, "cannot name an environment variable"),
        ] {
            let outcome = world.run(program);
            assert!(matches!(&outcome, Err(Error::Start(text)) if text.contains(expected)), "{outcome:?}");
        }
        world.stdout(good);
    }
    assert!(world.list("scratch").is_empty());
}

fn programs_are_found_on_absolute_entries_only() {
    let world = World::new();
    world.decoys(&["plain/tool", "folder/tool/inside"]);
    world.executable("real/tool", "");
    let search_path = world.paths(&["missing", "plain", "folder", "real"]);
    assert_eq!(find_program("tool", &search_path), Some(world.path("real/tool")));
    assert_eq!(find_program("../real/tool", &search_path), None);
    let relative = PathBuf::from("../".repeat(32)).join(world.path("real").strip_prefix("/").unwrap());
    assert!(relative.join("tool").exists());
    assert_eq!(find_program("tool", &[relative]), None);
}

fn git_runs_confined() {
    let world = World::new();
    world.decoys(&["work/file"]);
    let search_path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    let git = find_program("git", &search_path).unwrap();
    let git = |arguments: &str, confinement| {
        world.stdout(world.program(git.to_str().unwrap(), &arguments.split(' ').collect::<Vec<_>>(), Some(confinement)))
    };
    for arguments in ["init -q", "add .", "-c user.name=A -c user.email=a@example.com commit -qm First"] {
        git(arguments, world.grant(&[], &["work"]));
    }
    assert_eq!(git("log --format=%s", world.grant(&["work"], &[])), "First");
}
