use std::time::{Duration, Instant};

use proptest::prelude::*;
use tenon_model::Ruling;

use crate::rules::{allow, deny, running};

const PUSHES: &[&str] = &[
    "git push",
    "  git \t \"push\" origin",
    "g\\it p'us'h",
    "git \\\n push",
    "git $'p\\x75\\163h'",
    "/usr/bin/git push",
    "git -C x -c a=b --no-pager push",
    "cd x && git push",
    "a || git push",
    "a;git push",
    "a |& git push",
    "a & git push",
    "a\r\ngit push\r\n",
    "(cd x; git push)",
    "((a); git push)",
    "{ git push; }",
    "echo $(git push)",
    "echo \"a $(echo \")\"; git push)\"",
    "echo `echo \\`git push\\``",
    "echo \"${x:-$(git push)}\"",
    "diff <(git push) b",
    "a > >(git push)",
    "echo a#b; git push",
    "# it's\ngit push",
    "if ! git push; then a; fi",
    "for x in a; do git push; done",
    "for x do git push; done",
    "echo \"$(case x in a) git push;; esac)\"",
    "f() { git push; }",
    "function f { git push; }",
    "time -p { git push; }",
    "A=1 B+='x y' git push",
    "A=$(git push)",
    "2>&1 >out git &>log push",
    "cat <<EOF\nit's $(git push)\nEOF",
    "cat <<-A <<'B'\n\tit's\n\tA\n\"\nB\ngit push",
    "echo $((1 << 2))\ngit push\n2",
    "env -i -u A B=1 git push",
    "env -S 'A=1 git push'",
    "sudo -E -u me nohup nice -n 5 command git push",
    "timeout -k 1 --foreground 5s git push",
    "exec git push",
    "ls | xargs -n1 -I {} git push {}",
    "find . -exec ls {} + -exec git push \\;",
    "bash -euo pipefail -c 'a; git push'",
    "/bin/sh -lc \"sh -c 'git push'\"",
    "eval 'a;' git push",
    "trap 'git push' EXIT",
    "ssh host 'cd x && git push'",
    "echo 'git push' | sudo bash",
    "bash <<'EOF'\ngit push\nEOF",
    "sh <<< 'git push'",
];

#[test]
fn a_command_is_found_wherever_the_shell_would_run_it() {
    let rule = deny("command = 'git push*'");
    for line in PUSHES {
        assert_eq!(rule.judge(&running(line)), Some(Ruling::Deny("No.".into())), "{line}");
        assert_eq!(rule.judge(&running(&line.replace("git", "tig").replace("g\\it", "tig"))), None, "{line}");
    }
}

#[test]
fn text_that_only_mentions_a_command_is_left_alone() {
    let rule = deny("command = 'git push*'");
    for line in [
        "",
        "echo git push",
        "echo 'a; git push' \"b; git push\" \\; git push",
        "echo '$(git push)' \"\\$(git push)\"",
        "ls # ; git push",
        "sudo grep 'git push' notes",
        "git commit -m \"$(cat <<'EOF'\nIt's done :)\ngit push\n`git push`\nEOF\n)\"",
        "cat > a.sh <<EOF\ngit push\nEOF\nbash other.sh",
        "\"$PYTHON\" build.py ${#list[@]} $$",
    ] {
        assert_eq!(rule.judge(&running(line)), None, "{line}");
    }
}

#[test]
fn a_line_that_cannot_be_followed_is_objected_to_and_told_why() {
    let rule = deny("command = 'git push*'");
    for line in ["echo 'a", "echo $(a", "cat <<EOF\na", "echo ${ a; }", "$GIT push", "$(which git) push"] {
        assert!(matches!(rule.judge(&running(line)), Some(Ruling::Deny(why)) if why.contains("may apply")), "{line}");
    }
}

#[test]
fn only_a_lone_plain_command_is_allowed() {
    let rule = allow("command = 'git log *'");
    for line in ["git log", "git  'log' --grep \"a; b$\" '$(c)' # d\n"] {
        assert_eq!(rule.judge(&running(line)), Some(Ruling::Allow), "{line}");
    }
    let tails = ["; a", "&& a", "| a", "&", "\na", "> a", "< a", "$(a)", "`a`", "<(a)", "$A", "\"${A}\"", "'a", "$'a'"];
    let others =
        ["A=1 git log", "sudo git log", "./git log", "git -c a=b log", "(git log)", "! git log", "'git log' a"];
    for line in tails.iter().map(|tail| format!("git log {tail}")).chain(others.map(String::from)) {
        assert_eq!(rule.judge(&running(&line)), None, "{line}");
    }
}

#[test]
fn huge_and_deeply_nested_lines_are_judged_quickly() {
    let (rule, start) = (deny("command = 'git push*'"), Instant::now());
    for piece in ["$(", "(", "\"${a:-", "eval ", "sudo -u a ", "sudo -E ", "a <<b ", "a;", "sh -c "] {
        let line = format!("{}\ngit push", piece.repeat(3000));
        assert!(rule.judge(&running(&line)).is_some(), "{piece}");
    }
    assert!(start.elapsed() < Duration::from_secs(20));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn wrapping_a_command_never_hides_it(line in prop::sample::select(PUSHES), wrappings in prop::collection::vec(0..5, 0..4)) {
        let line = wrappings.iter().fold(line.to_owned(), |line, wrapping| match wrapping {
            0 => format!("sh -c '{}'", line.replace('\'', "'\\''")),
            1 => format!("echo \"$( {line}\n)\""),
            2 => format!("if a; then {line}\nfi"),
            3 => format!("a && ( {line}\n) | b"),
            _ => format!("sudo eval '{}'", line.replace('\'', "'\\''")),
        });
        prop_assert_eq!(deny("command = 'git push*'").judge(&running(&line)), Some(Ruling::Deny("No.".into())));
    }

    #[test]
    fn whatever_is_allowed_would_also_be_denied(tail in "[ab é\\n\\r\\\\'\"`$(){}<>|&;#=-]{0,24}") {
        let action = running(&format!("ls {tail}"));
        prop_assert!(deny("command = 'ls*'").judge(&action).is_some());
        let only_allowed = allow("command = 'ls a*'").judge(&action).is_some() && deny("command = 'ls a*'").judge(&action).is_none();
        prop_assert!(!only_allowed);
    }
}
