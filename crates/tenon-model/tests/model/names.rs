use proptest::prelude::*;
use tenon_model::{ApiVersion, ExtensionId, Severity, tool_name};

#[test]
fn a_refusal_gives_the_reason_and_both_rewrites() {
    let names = ["kb.lookup", "get-userInfo", "2fa", "_hidden", "", "größe", "two words"];
    let problems = names.map(|name| tool_name::judge(name).unwrap().to_string());
    insta::assert_snapshot!(problems.join("\n"));
}

#[test]
fn length_is_fine_to_52_warned_to_64_and_refused_past_that() {
    let severity = |length| tool_name::judge(&"a".repeat(length)).map(|problem| problem.severity);
    let expected = [None, Some(Severity::Warning), Some(Severity::Warning), Some(Severity::Error)];
    assert_eq!([52, 53, 64, 65].map(severity), expected);
}

#[test]
fn an_id_is_publisher_dot_name() {
    assert_eq!("acme.release-notes2".parse::<ExtensionId>().unwrap().name(), "release-notes2");
    for bad in ["acme", "Acme.notes", "a.b.c", "a.", ".b", "a.b_c", "-a.b", "../x.y"] {
        assert!(bad.parse::<ExtensionId>().is_err(), "{bad}");
    }
}

#[test]
fn an_api_newer_than_this_one_is_refused() {
    assert_eq!("1.0".parse(), Ok(ApiVersion::CURRENT));
    for bad in ["1.1", "2.0", "1", "0.9", "1.0.0"] {
        assert!(bad.parse::<ApiVersion>().is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_suggestion_is_itself_accepted(name in "\\PC{0,100}|[a-zA-Z0-9._ -]{0,100}") {
        let (snake, pascal) = tool_name::rewrites(&name);
        for rewrite in [snake, pascal] {
            prop_assert!(!tool_name::judge(&rewrite).is_some_and(|problem| problem.is_error()), "{rewrite}");
        }
        prop_assert!(ExtensionId::nearest(&name).as_str().parse::<ExtensionId>().is_ok());
    }
}
