//! What Landlock alone decides: reading, writing, and the ways around a grant.

use crate::fixture::World;

crate::tests![
    nothing_of_the_users_is_open_without_a_grant,
    a_read_grant_reads_and_a_write_grant_writes,
    a_grant_can_be_one_file,
    dots_and_links_do_not_leave_a_grant,
    a_grant_that_became_a_link_or_is_missing_gives_nothing,
    one_run_cannot_see_anothers_scratch_home,
];

pub(crate) fn nothing_of_the_users_is_open_without_a_grant() {
    let world = World::new();
    world.decoys(&["work/file", "home/file", "other/file"]);
    let reads = ["cat file", "ls", "cat @/home/file", "ls @/home", "cat @/other/file"];
    world.refuses(&world.grant(&[], &[]), &reads);
    world.allows(&world.grant(&["work", "home", "other"], &[]), &reads);
    let basics =
        ["[ $(pwd -P) = @/work ]", "ls /usr/bin >/dev/null", "cat /etc/passwd", "head -c 1 /dev/urandom >/dev/null"];
    world.allows(&world.grant(&[], &[]), &basics);
}

pub(crate) fn a_read_grant_reads_and_a_write_grant_writes() {
    let world = World::new();
    world.decoys(&["work/file", "work/spare", "work/folder/inner"]);
    let writes =
        ["echo >>file", "truncate -s 0 file", "touch new", "mkdir made", "ln -s a b", "mv spare folder", "rm file"];
    world.refuses(&world.grant(&["work"], &[]), &writes);
    assert_eq!((world.read("work/file"), world.list("work").len()), ("decoy".into(), 3));
    world.allows(&world.grant(&[], &["work", "work/folder"]), &writes);
    world.allows(&world.grant(&[], &["work"]), &["cat folder/inner && ln folder/inner hard && chmod +x new"]);
    assert_eq!(world.list("work"), ["b", "folder", "hard", "made", "new"]);
}

fn a_grant_can_be_one_file() {
    let world = World::new();
    world.decoys(&["work/read", "work/write", "work/neither"]);
    let grant = world.grant(&["work/read"], &["work/write"]);
    world.allows(&grant, &["cat read >write && cat write"]);
    world.refuses(&grant, &["echo >read", "cat neither", "touch new", "rm write"]);
}

pub(crate) fn dots_and_links_do_not_leave_a_grant() {
    let world = World::new();
    world.decoys(&["other/file"]);
    world.link("work/out", "@/other");
    let escapes =
        ["cat ../other/file", "cat out/file", "echo >out/file", "ln -sf ../other/file l && cat l", "ln out/file h"];
    world.refuses(&world.grant(&[], &["work"]), &escapes);
    world.refuses(&world.grant(&["other"], &["work"]), &["ln out/file h"]);
    assert_eq!(world.read("other/file"), "decoy");
    world.allows(&world.grant(&[], &["."]), &escapes);
}

fn a_grant_that_became_a_link_or_is_missing_gives_nothing() {
    let world = World::new();
    world.decoys(&["other/inner/file"]);
    world.link("work/swapped", "@/other");
    let swapped = ["work/swapped", "work/swapped/inner", "work/missing"];
    let uses = ["cat swapped/inner/file", "touch swapped/inner/new"];
    world.refuses(&world.grant(&swapped, &swapped), &uses);
    world.allows(&world.grant(&swapped, &["other/inner"]), &uses);
}

fn one_run_cannot_see_anothers_scratch_home() {
    let world = World::new();
    world.decoys(&["scratch/run-other/home/file"]);
    world.refuses(&world.grant(&[], &[]), &["cat @/scratch/run-other/home/file", "ls ~/..", "touch ~/../file"]);
    world.allows(&world.grant(&[], &[]), &["touch ~/file && cat ~/file && ls ~"]);
}
