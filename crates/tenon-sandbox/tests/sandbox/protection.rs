//! What takes mounts: protected and hidden paths, and the program's own view of the system.

use std::process::Command;

use futures_util::future::join_all;
use tenon_sandbox::{Confinement, Launcher, Program, is_placeholder};

use crate::fixture::{World, block_on, set_mode, this_binary, until};
use crate::{lifetime, probe};

crate::tests![
    a_protected_path_cannot_be_changed_or_moved,
    a_missing_one_cannot_be_made_and_leaves_no_trace,
    a_protected_link_and_its_target_both_stay,
    a_hard_link_to_a_protected_file_stops_the_run,
    a_write_grant_inside_a_protected_path_only_reads,
    changing_a_folders_mode_does_not_lift_protection,
    a_placeholder_outlasts_the_run_that_made_it,
    runs_that_race_all_stay_protected,
    a_killed_host_leaves_no_placeholder,
    a_hidden_path_is_closed_but_for_what_is_granted_inside,
    metadata_outside_a_write_grant_cannot_change,
    a_program_has_its_own_processes_and_shared_memory,
    root_cannot_read_the_systems_secrets,
];

fn protecting(world: &World, names: &[&str]) -> Confinement {
    Confinement { protected: world.paths(names), ..world.grant(&[], &["work"]) }
}

fn a_protected_path_cannot_be_changed_or_moved() {
    let world = World::new();
    world.decoys(&["work/.git/config", "work/tenon.toml", "work/.agent/settings", "work/spare"]);
    let changes = [
        "echo >>.git/config",
        "mkdir .git/hooks",
        "chmod 777 .git",
        "ln tenon.toml hard",
        "echo >tenon.toml",
        "mv spare tenon.toml",
        "rm .agent/settings",
        "mv .agent moved",
        "mv .git gone",
    ];
    let confinement =
        protecting(&world, &["work/.git", "work/.git/hooks/x", "work/tenon.toml", "work/.agent/settings"]);
    world.refuses(&confinement, &changes);
    world.allows(&confinement, &["cat .git/config tenon.toml", "touch free .agent/free"]);
    assert_eq!([world.read("work/.git/config"), world.read("work/tenon.toml")], ["decoy", "decoy"]);
    world.allows(&protecting(&world, &[]), &changes);
}

fn a_missing_one_cannot_be_made_and_leaves_no_trace() {
    let world = World::new();
    std::fs::create_dir(world.path("work/own")).unwrap();
    let creations = [
        "rm -rf tenon.toml && echo >tenon.toml",
        "mkdir -p .agent && chmod 755 .agent && echo >.agent/settings",
        "touch own/file",
    ];
    world.refuses(&protecting(&world, &["work/tenon.toml", "work/.agent/settings", "work/own"]), &creations);
    assert_eq!(world.list("work"), ["own"]);
    world.allows(&protecting(&world, &[]), &creations);
}

fn a_protected_link_and_its_target_both_stay() {
    let world = World::new();
    world.decoys(&["work/real/tenon.toml", "work/shared/settings"]);
    world.link("work/tenon.toml", "real/tenon.toml");
    world.link("work/.agent", "../work/shared");
    world.link("work/dangling", "@/work/later");
    world.link("work/circle", "circle");
    let changes = [
        "echo >tenon.toml",
        "echo >real/tenon.toml",
        "mv real moved",
        "rm tenon.toml",
        "echo >shared/settings",
        "rm .agent",
        "echo >dangling",
        "rm circle",
    ];
    let confinement = protecting(&world, &["work/tenon.toml", "work/.agent/settings", "work/dangling", "work/circle"]);
    world.refuses(&confinement, &changes);
    world.allows(&confinement, &["cat tenon.toml && touch real/free .agent/free"]);
    world.allows(&protecting(&world, &[]), &changes);
}

fn a_hard_link_to_a_protected_file_stops_the_run() {
    let world = World::new();
    world.decoys(&["work/tenon.toml"]);
    std::fs::hard_link(world.path("work/tenon.toml"), world.path("work/alias")).unwrap();
    let write = || world.run(world.shell("echo >alias", Some(protecting(&world, &["work/tenon.toml"]))));
    assert!(write().unwrap_err().to_string().contains("another hard link"));
    std::fs::remove_file(world.path("work/alias")).unwrap();
    assert_eq!((write().unwrap().code, world.read("work/tenon.toml")), (0, "decoy".into()));
}

fn a_write_grant_inside_a_protected_path_only_reads() {
    let world = World::new();
    world.decoys(&["work/.git/hooks/hook"]);
    for write in [&["work/.git/hooks"][..], &["work/.git"], &["work", "work/.git/hooks"]] {
        let confinement = Confinement { protected: world.paths(&["work/.git"]), ..world.grant(&[], write) };
        world.refuses(&confinement, &["echo >.git/hooks/hook"]);
        world.allows(&confinement, &["cat .git/hooks/hook"]);
    }
}

fn changing_a_folders_mode_does_not_lift_protection() {
    let world = World::new();
    world.decoys(&["work/.agent/other"]);
    let create = "chmod 755 .agent && echo >.agent/settings";
    for mode in [0o555, 0o000, 0o1555] {
        set_mode(&world.path("work/.agent"), mode);
        world.refuses(&protecting(&world, &["work/.agent/settings"]), &[create]);
    }
    world.allows(&protecting(&world, &[]), &[create]);
}

fn a_placeholder_outlasts_the_run_that_made_it() {
    let world = World::new();
    let run = |name: &str| {
        let script =
            format!("touch {name}; until [ -e {name}-go ]; do sleep 0.01; done; rmdir tenon.toml; echo >tenon.toml");
        world.launcher.run(world.shell(&script, Some(protecting(&world, &["work/tenon.toml"]))))
    };
    let (first, second) = block_on(async {
        let first = async {
            let output = run("first").await.unwrap();
            assert!(is_placeholder(&world.path("work/tenon.toml")));
            world.decoys(&["work/second-go"]);
            output
        };
        let second = async {
            until(|| world.path("work/first").exists()).await;
            run("second").await.unwrap()
        };
        let release = async {
            until(|| world.path("work/second").exists()).await;
            world.decoys(&["work/first-go"]);
        };
        let (first, second, ()) = tokio::join!(first, second, release);
        (first, second)
    });
    assert!(first.code != 0 && second.code != 0);
    assert!(!world.path("work/tenon.toml").exists() && !is_placeholder(&world.path("scratch")));
}

fn runs_that_race_all_stay_protected() {
    let world = World::new();
    let confinement = protecting(&world, &["work/tenon.toml", "work/.agent/settings"]);
    let lane = || async {
        for _ in 0..8 {
            let script = "echo >tenon.toml || (mkdir -p .agent && echo >.agent/settings) || exit 9";
            assert_eq!(world.launcher.run(world.shell(script, Some(confinement.clone()))).await.unwrap().code, 9);
        }
    };
    block_on(join_all([lane(), lane(), lane(), lane()]));
    assert!(world.list("work").is_empty());
}

fn a_killed_host_leaves_no_placeholder() {
    let world = World::new();
    lifetime::kill_host(&world, "protected", || assert!(is_placeholder(&world.path("work/tenon.toml"))));
    assert_eq!(world.list("work"), ["lock"]);
}

fn a_hidden_path_is_closed_but_for_what_is_granted_inside() {
    let world = World::new();
    world.decoys(&["work/in/state/secret", "work/in/state/cache/package/file", "work/in/state/note", "work/key"]);
    let inside = ["work/in/state/cache/package", "work/in/state/note", "work/in/state"];
    let open = world.grant(&inside, &["work", "work/in/state/cache"]);
    let closed = Confinement { hidden: world.paths(&["work/in/state", "work/key", "work/later"]), ..open.clone() };
    let attempts = [
        "cat in/state/secret",
        "ls in/state",
        "touch in/state/cache/new",
        "echo >in/state/cache/package/file",
        "cat key",
        "echo >key",
        "mkdir -p later/inner",
        "mv in out",
    ];
    world.refuses(&closed, &attempts);
    let within = world.shell("cat file ../../note && touch ~/own", Some(closed));
    let (cwd, scratch_root) = (world.path(inside[0]), world.path("work/in/state/scratch"));
    assert_eq!(world.stdout(Program { cwd, scratch_root, ..within }), "decoydecoy");
    world.allows(&open, &attempts);
}

fn metadata_outside_a_write_grant_cannot_change() {
    let world = World::new();
    world.decoys(&["home/file"]);
    let changes = ["chmod 777 @/home/file", "touch -c -d 2001-01-01 @/home/file"];
    world.refuses(&world.grant(&["home"], &["work"]), &changes);
    world.allows(&world.grant(&[], &["home"]), &changes);
}

fn a_program_has_its_own_processes_and_shared_memory() {
    let world = World::new();
    let confined = |script| world.stdout(world.shell(script, Some(world.grant(&[], &[]))));
    assert_eq!(confined("echo /proc/[0-9]*"), "/proc/1 /proc/2");
    assert_eq!(confined("grep CapPrm /proc/self/status"), "CapPrm:\t0000000000000000");
    assert_eq!(confined("touch /dev/shm/one; ls /dev/shm"), "one");
    assert_eq!(confined("ls /dev/shm"), "");
    assert_ne!(confined("readlink /proc/self/ns/ipc"), world.stdout(world.shell("readlink /proc/self/ns/ipc", None)));
}

const SETTINGS: [(&str, u32); 4] = [("open", 0o644), ("shadow", 0o640), ("ssh/config", 0o644), ("ssh/key", 0o600)];

/// A whole host that is root of its own namespaces, where a folder of decoys stands for `/etc`.
pub(crate) fn host_with_etc(root: &str) -> String {
    probe::become_root_of_new_namespaces().unwrap();
    let world = World::at(root, Launcher::on_demand(None));
    rustix::mount::mount_bind(world.path("etc"), "/etc").unwrap();
    let script = "cd /etc; for file in * */*; do if cat $file >/dev/null; then printf '%s ' $file; fi; done";
    [None, Some(world.grant(&[], &[]))].map(|confinement| world.stdout(world.shell(script, confinement))).join("\n")
}

fn root_cannot_read_the_systems_secrets() {
    let world = World::new();
    for (name, mode) in SETTINGS.into_iter().chain([("private/key", 0o644)]) {
        world.decoys(&[&format!("etc/{name}")]);
        set_mode(&world.path("etc").join(name), mode);
    }
    [("etc/ssh", 0o755), ("etc/private", 0o700)].iter().for_each(|(name, mode)| set_mode(&world.path(name), *mode));
    let output = Command::new(this_binary()).args(["--probe", "host-with-etc"]).arg(&world.root).output().unwrap();
    let expected = "open shadow private/key ssh/config ssh/key\nopen ssh/config";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{}", String::from_utf8_lossy(&output.stderr));
}
