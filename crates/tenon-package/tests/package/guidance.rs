use std::fs;
use std::os::unix::fs::symlink;

use tenon_model::{Code, Severity};
use tenon_package::Package;

use crate::Scratch;

const TEXT: &str = "---\ndescription: Helps.\n---\nDo it.\n";

fn problems(scratch: &Scratch) -> Vec<(Severity, Code, String)> {
    let problems = Package::read(&scratch.path("")).unwrap().1.0;
    problems.iter().map(|it| (it.severity, it.code, it.place().unwrap())).collect()
}

#[test]
fn a_package_without_those_folders_has_no_guidance() {
    let scratch = Scratch::new(&[("agents", "A file of that name.")]);
    assert!(scratch.package().guidance.is_empty());
    assert_eq!(problems(&scratch), []);
}

#[test]
fn guidance_is_found_in_order_among_other_files() {
    let wanted = ["skills/b/SKILL.md", "skills/a/SKILL.md", "agents/plan-b.md", "agents/plan.md", "commands/fix.md"];
    let others = ["skills/README.md", "skills/a/more.md", "agents/.#plan.md", "commands/fix.ts", "commands/lib/a.ts"];
    let scratch = Scratch::new(&wanted.iter().chain(&others).map(|path| (*path, TEXT)).collect::<Vec<_>>());
    assert_eq!(problems(&scratch), []);
    let guidance = scratch.package().guidance;
    assert_eq!(guidance.skills.iter().map(|it| it.folder.as_str()).collect::<Vec<_>>(), ["skills/a", "skills/b"]);
    assert_eq!(guidance.specialists.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["plan", "plan-b"]);
    assert_eq!(guidance.templates.iter().map(|it| it.body.as_str()).collect::<Vec<_>>(), ["Do it."]);
}

#[test]
fn what_cannot_be_read_is_reported_and_the_rest_is_kept() {
    let scratch = Scratch::new(&[
        ("skills/flat.md", TEXT),
        ("skills/lower/skill.md", TEXT),
        ("commands/git/push.md", TEXT),
        ("commands/huge.md", &"a".repeat(2 << 20)),
        ("agents/good.md", TEXT),
    ]);
    fs::write(scratch.path("agents/latin.md"), b"A\ncaf\xe9").unwrap();
    fs::write(scratch.path("../decoy.md"), TEXT).unwrap();
    symlink("../../decoy.md", scratch.path("agents/outside.md")).unwrap();
    symlink("good.md", scratch.path("agents/inside.md")).unwrap();
    let expected = [
        (Severity::Error, Code::Guidance, "agents/latin.md:2"),
        (Severity::Error, Code::NotGranted, "agents/outside.md"),
        (Severity::Error, Code::Limit, "commands/huge.md"),
        (Severity::Warning, Code::Guidance, "commands/git"),
        (Severity::Warning, Code::Guidance, "skills/flat.md"),
        (Severity::Warning, Code::Guidance, "skills/lower"),
    ];
    assert_eq!(problems(&scratch), expected.map(|(severity, code, place)| (severity, code, place.to_owned())));
    assert_eq!(scratch.package().guidance.specialists.len(), 2);
}
