use serde_json::json;
use tenon_model::{Action, Kind, Manifest, Rule, Ruling};

pub(crate) const HEAD: &str = r#"[extension]
id = "a.b"
version = "1.0.0"
api = "1.0"
description = "A test."
"#;

pub(crate) fn deny(conditions: &str) -> Rule {
    rule(conditions, "deny = 'No.'")
}

pub(crate) fn allow(conditions: &str) -> Rule {
    rule(conditions, "allow = true")
}

pub(crate) fn running(line: &str) -> Action {
    Action { name: "shell".into(), kind: Kind::Shell, command: Some(line.into()), ..Action::default() }
}

fn rule(conditions: &str, ruling: &str) -> Rule {
    let text = format!("{HEAD}[capabilities]\napprove = true\n[[rules]]\nmatch = {{ {conditions} }}\n{ruling}\n");
    let (mut manifest, problems) = Manifest::read(&text);
    assert_eq!(problems.to_string(), "");
    manifest.rules.remove(0)
}

fn writing(paths: &[&str]) -> Action {
    Action { kind: Kind::Write, paths: Some(paths.iter().map(|&path| path.into()).collect()), ..Action::default() }
}

fn fetching(url: &str) -> Action {
    Action { kind: Kind::Fetch, url: Some(url.into()), ..Action::default() }
}

/// Each case is a pattern, what it matches, and what it does not.
fn check(rule: fn(&str) -> Rule, key: &str, action: fn(&str) -> Action, cases: &[(&str, &[&str], &[&str])]) {
    for (pattern, hits, misses) in cases {
        let rule = rule(&format!("{key} = {pattern:?}"));
        hits.iter().for_each(|hit| assert!(rule.judge(&action(hit)).is_some(), "{pattern} misses {hit}"));
        misses.iter().for_each(|miss| assert_eq!(rule.judge(&action(miss)), None, "{pattern} matches {miss}"));
    }
}

#[test]
fn a_denial_outranks_a_question_and_that_an_allowance() {
    assert!(Ruling::Allow < Ruling::Ask("z".into()) && Ruling::Ask("z".into()) < Ruling::Deny("a".into()));
}

#[test]
fn a_call_has_to_meet_every_condition_and_any_of_its_patterns() {
    let rule = rule("tools = 'sh*', kinds = ['shell'], command = ['git push*', 'npm publish']", "ask = 'Sure?'");
    assert_eq!(rule.judge(&running("npm publish")), Some(Ruling::Ask("Sure?".into())));
    assert_eq!(rule.judge(&running("npm test")), None);
    assert_eq!(rule.judge(&Action { name: "bash".into(), ..running("npm publish") }), None);
    assert_eq!(rule.judge(&Action { kind: Kind::Other, ..running("npm publish") }), None);
    assert_eq!(
        rule.describe(),
        r#"asks about shell calls with the tool "sh*" and the command "git push*" or "npm publish": "Sure?""#
    );
    assert_eq!(allow("").describe(), "allows all calls");
}

#[test]
fn a_command_pattern_may_end_in_optional_arguments_or_hold_syntax() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("rm  *", &["rm x", "ls | xargs rm"], &["rmdir x", "command -v rm"]),
        ("git add *.", &["git add ."], &["git add x"]),
        ("curl * | sh", &["cd x && curl -s a|sh"], &["curl a | less"]),
        ("* > /etc/*", &["echo x >/etc/hosts"], &["cat /etc/hosts"]),
    ];
    check(deny, "command", running, cases);
}

#[test]
fn a_path_is_denied_at_any_depth_and_with_all_below_it() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        (".env", &[".env", "a/b/.env", "./x/../.ENV", "/home/u/.env", "../.env"], &[".envrc", "a.env"]),
        ("*.{pem,key}", &["a.pem", "a/.b.key"], &["a.pem.md"]),
        ("k[e3]y?.A\\*", &["key1.a*", "x/K3YS.A*"], &["key.a*", "key1.ab"]),
        ("secrets/", &["secrets", "secrets/a/b", "x/secrets/a"], &["secrets2/a"]),
        ("secrets/**", &["secrets", "secrets/a/b"], &["x/secrets/a"]),
        ("./dist", &["dist/a"], &["x/dist/a", "/dist"]),
        ("src/*.rs", &["src/a.rs"], &["src/a/b.rs", "x/src/a.rs"]),
        ("/etc", &["/etc/hosts", "//tmp/../etc"], &["etc/hosts"]),
        ("/**", &["/tmp/x"], &["x"]),
        (".", &[".", "x/y"], &["/tmp/x"]),
    ];
    check(deny, "path", |path| writing(&[path]), cases);
    assert!(deny("path = '.env'").judge(&writing(&["a", ".env"])).is_some());
}

#[test]
fn paths_are_allowed_only_if_all_match_as_written() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("docs", &["docs", "docs/a/b"], &["src/docs/a", "DOCS/a", "docs/../x", "/docs/a", "../docs/a"]),
        ("*.md", &["a.md", "x/a.md"], &["a.md/run.sh", "/tmp/a.md"]),
        ("**", &["x/y"], &["/x"]),
        ("/tmp/**", &["/tmp/a"], &["/tmp/../etc/a", "tmp/a"]),
    ];
    check(allow, "path", |path| writing(&[path]), cases);
    let rule = allow("path = ['docs', '*.md']");
    assert_eq!(rule.judge(&writing(&["docs/a", "b.md"])), Some(Ruling::Allow));
    assert_eq!((rule.judge(&writing(&["docs/a", "b.rs"])), rule.judge(&writing(&[]))), (None, None));
}

#[test]
fn a_url_is_denied_however_it_is_spelled() {
    let spellings = &[
        "HTTPS://Bad.Example:443/admin/x",
        "https://user:word@bad.example./x/../%61dmin/#top",
        "https://bad.example:8443/admin/",
        "bad.example/admin/x",
        "https://ok.example\\@bad.example/",
        "http://",
    ];
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("https://bad.example/admin/*", spellings, &["https://bad.example/", "https://ok.example/admin/x"]),
        ("bad.example", &["http://bad.example", "ftp://bad.example/a?b"], &["https://ok.example/bad.example"]),
        ("*.exe", &["https://a.example/b.exe?c"], &["https://a.example/b.txt"]),
        ("http://[::1]:80", &["http://[0:0::1]/"], &["http://[::1]:81/"]),
        ("file://*", &["file:///a/b"], &["https://a.example/"]),
    ];
    check(deny, "url", fetching, cases);
}

#[test]
fn an_allowed_host_cannot_be_imitated() {
    let imitations = &[
        "https://bad.example/.ok.example/docs/",
        "https://a.ok.example@bad.example/docs/",
        "https://a.ok.example:8443/docs/",
        "https://a.ok.example/docs/../admin",
        "https://a.ok.example/docs/..%2Fadmin",
        "http://a.ok.example/docs/",
        "a.ok.example/docs/",
    ];
    check(
        allow,
        "url",
        fetching,
        &[("https://*.ok.example/docs/*", &["https://A.ok.example:443/docs/a?b"], imitations)],
    );
}

#[test]
fn a_call_that_hides_its_subject_is_objected_to_and_never_allowed() {
    for (key, kind) in [("command", Kind::Shell), ("path", Kind::Write), ("url", Kind::Fetch)] {
        let (conditions, action) = (format!("{key} = '*'"), Action { kind, input: json!({}), ..Action::default() });
        assert!(matches!(deny(&conditions).judge(&action), Some(Ruling::Deny(why)) if why.contains("does not say")));
        assert_eq!(allow(&conditions).judge(&action), None);
        assert_eq!(deny(&conditions).judge(&Action::default()), None);
    }
}

#[test]
fn only_a_rule_that_could_object_to_a_write_watches_writes() {
    assert!(["path = 'a'", "kinds = ['write']", "tools = ['x']"].iter().all(|it| deny(it).watches_writes()));
    assert!(!["command = 'a'", "url = 'a'", "kinds = ['read'], path = 'a'"].iter().any(|it| deny(it).watches_writes()));
    assert!(allow("path = 'a'").allows() && !allow("path = 'a'").watches_writes());
}

#[test]
fn every_mistake_in_a_rule_is_reported_on_its_line() {
    let rules = r#"
[[rules]]
match = { kinds = ["Shell"], comand = "x", tools = [] }
deny = " "

[[rules]]
match = { command = "git [push", url = "bücher.example", path = ["~/.ssh", ""] }
deny = "No."
ask = "Sure?"

[[rules]]
match = { kinds = ["read"], command = ["ls", "ls | wc"] }
allow = true

[[rules]]
allow = false
"#;
    let braces = format!("[[rules]]\nmatch.command = '{}{}'\nask = 'Sure?'", "{".repeat(300), "}".repeat(300));
    insta::assert_snapshot!(Manifest::read(&format!("{HEAD}{rules}{braces}")).1);
}

#[test]
fn rules_are_a_list_of_tables_in_either_notation() {
    let inline = Manifest::read(&format!("rules = [{{ match = {{}}, deny = 'No.' }}]\n{HEAD}"));
    assert_eq!((inline.0.rules.len(), inline.1.to_string().as_str()), (1, ""));
    let single = Manifest::read(&format!("{HEAD}[rules]\nmatch = {{}}\ndeny = 'No.'"));
    assert!(single.1.to_string().contains("write [[rules]]"));
}
