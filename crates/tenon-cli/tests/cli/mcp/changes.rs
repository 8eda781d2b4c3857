//! What changes under a client: tools that come and go, projections, and the extensions themselves.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{error, flip, switch, told};
use crate::support::{Mcp, World, assert_contains};

const URI: &str = "tenon://projection/test.switch";

#[track_caller]
fn read(mcp: &mut Mcp, uri: &str) -> Value {
    mcp.request("resources/read", json!({ "uri": uri }))["result"]["contents"][0]["text"].take()
}

#[track_caller]
fn subscribe(mcp: &mut Mcp, uri: &str) {
    assert_eq!(mcp.request("resources/subscribe", json!({ "uri": uri }))["result"], json!({}));
}

/// Reading makes the server look for itself, so whatever it had to tell has come by the time of a later answer.
#[track_caller]
fn assert_told_no_more(mcp: &mut Mcp) {
    for list in ["tools/list", "prompts/list", "resources/list", "tools/list"] {
        mcp.request(list, json!({}));
    }
    assert_eq!(mcp.unclaimed, Vec::<Value>::new());
}

#[test]
fn a_tool_is_listed_and_can_be_called_only_while_its_when_holds() {
    let world = World::new();
    let switch = switch(&world).write();
    let mut mcp = switch.mcp();
    assert!(mcp.tool_names().is_empty());
    assert_snapshot!(mcp.call("lit", json!({})).fails("unknown-tool"));
    flip(&switch, "another");
    assert_told_no_more(&mut mcp);
    flip(&switch, "default");
    told(&mut mcp, "tools/list_changed");
    assert_eq!(mcp.tool_names(), ["lit"]);
    assert_eq!(mcp.call("lit", json!({})).ok(), "it ran");
    assert_told_no_more(&mut mcp);
}

#[test]
fn a_tool_whose_when_fails_is_left_out_and_its_call_says_why() {
    let world = World::new();
    let draft = world.extension("broken").tool_with("odd", "when() { throw new Error('no luck'); }", "");
    let mut mcp = draft.tool("plain", "").write().mcp();
    assert_eq!(mcp.tool_names(), ["plain"]);
    assert_contains(mcp.call("odd", json!({})).fails("exception"), "no luck");
}

#[test]
fn a_projection_is_a_resource_in_every_session() {
    let world = World::new();
    let switch = switch(&world).write();
    flip(&switch, "a/b c");
    let mut mcp = switch.mcp();
    let requests = [
        ("resources/list", json!({})),
        ("resources/templates/list", json!({})),
        ("resources/read", json!({ "uri": URI })),
        ("resources/read", json!({ "uri": format!("{URI}/a%2Fb%20c") })),
        ("resources/read", json!({ "uri": "tenon://projection/test.other" })),
    ];
    assert_snapshot!(requests.map(|(method, params)| mcp.request(method, params).to_string()).join("\n"));
    for uri in ["", "file:///", &format!("{URI}/"), &format!("{URI}/%ff")] {
        assert_contains(error(&mcp.request("resources/subscribe", json!({ "uri": uri }))), "no resource");
    }
    let mut withheld = switch.tenon(["mcp", "--deny", "projection"]).connect();
    assert_eq!(withheld.request("resources/list", json!({}))["result"]["resources"], json!([]));
    assert_contains(error(&withheld.request("resources/read", json!({ "uri": URI }))), "no resource");
}

#[test]
fn a_subscriber_hears_of_its_own_resource_until_it_unsubscribes() {
    let world = World::new();
    let switch = switch(&world).write();
    let (mut mcp, [one, two]) = (switch.mcp(), ["one", "two"].map(|session| format!("{URI}/{session}")));
    subscribe(&mut mcp, &one);
    subscribe(&mut mcp, &two);
    flip(&switch, "one");
    assert_eq!(told(&mut mcp, "resources/updated")["uri"], one);
    assert_eq!(read(&mut mcp, &one), "true");
    mcp.request("resources/unsubscribe", json!({ "uri": one }));
    flip(&switch, "one");
    flip(&switch, "two");
    assert_eq!(told(&mut mcp, "resources/updated")["uri"], two);
    assert_eq!(read(&mut mcp, &one), "false");
    assert_told_no_more(&mut mcp);
}

#[test]
fn subscriptions_are_bounded() {
    let world = World::new();
    let switch = switch(&world).write();
    let mut mcp = switch.mcp();
    (0..256).for_each(|session| subscribe(&mut mcp, &format!("{URI}/{session}")));
    assert_contains(error(&mcp.request("resources/subscribe", json!({ "uri": URI }))), "over the limit of 256");
    mcp.request("resources/unsubscribe", json!({ "uri": format!("{URI}/0") }));
    subscribe(&mut mcp, URI);

    let mut mcp = Mcp::stateless(switch.tenon(["mcp"]).spawn(), json!({}));
    let listen = json!({ "notifications": { "promptsListChanged": true } });
    for _ in 0..256 {
        mcp.begin("subscriptions/listen", listen.clone());
        told(&mut mcp, "subscriptions/acknowledged");
    }
    assert_told_no_more(&mut mcp);
    assert_contains(error(&mcp.request("subscriptions/listen", listen)), "over the limit of 256");
}

#[test]
fn a_stateless_client_hears_what_it_listens_for_and_nothing_else() {
    let world = World::new();
    let switch = switch(&world).write();
    let mut mcp = Mcp::stateless(switch.tenon(["mcp"]).spawn(), json!({}));
    let mut listen = |wanted: Value| {
        let id = mcp.begin("subscriptions/listen", json!({ "notifications": wanted }));
        (id, told(&mut mcp, "subscriptions/acknowledged")["notifications"].take())
    };
    let (for_tools, _) = listen(json!({ "toolsListChanged": true }));
    let (for_resource, accepted) = listen(json!({ "resourceSubscriptions": [URI, "tenon://projection/test.other"] }));
    assert_eq!(accepted, json!({ "resourceSubscriptions": [URI] }));
    assert_eq!((read(&mut mcp, URI), mcp.tool_names()), (json!("false"), Vec::new()));
    flip(&switch, "default");
    let listener = |told: Value| told["_meta"]["io.modelcontextprotocol/subscriptionId"].clone();
    assert_eq!(listener(told(&mut mcp, "tools/list_changed")), for_tools);
    assert_eq!(listener(told(&mut mcp, "resources/updated")), for_resource);
    mcp.notify("notifications/cancelled", json!({ "requestId": for_tools }));
    assert_told_no_more(&mut mcp);
    flip(&switch, "default");
    told(&mut mcp, "resources/updated");
    assert_told_no_more(&mut mcp);
}

#[test]
fn an_edit_is_told_of_for_each_list_that_it_changes() {
    let world = World::new();
    let version = |result: &str| world.extension("live").tool("first", &format!("return '{result}';"));
    let live = version("old").file("commands/greet.md", "Say hello.").write();
    let mut mcp = live.mcp();
    assert_told_no_more(&mut mcp);

    version("new").write();
    assert_eq!(mcp.call("first", json!({})).ok(), "new");
    assert_told_no_more(&mut mcp);

    version("new").tool("second", "").write();
    told(&mut mcp, "tools/list_changed");
    assert_eq!(mcp.tool_names(), ["first", "second"]);
    assert_told_no_more(&mut mcp);

    live.write("commands/part.md", "Say goodbye.");
    told(&mut mcp, "prompts/list_changed");
    assert_told_no_more(&mut mcp);
}

#[test]
fn disabling_an_extension_takes_all_of_it_away_and_enabling_brings_it_back() {
    let world = World::new();
    world.tenon(["add", "--yes", &switch(&world).tool("plain", "return 'it ran';").write().folder]).ok();
    let mut mcp = world.tenon(["mcp"]).connect();
    assert_told_no_more(&mut mcp);
    let mut turn = |command: &str| {
        world.tenon([command, "test.switch"]).ok();
        for list in ["tools", "prompts", "resources"] {
            told(&mut mcp, &format!("{list}/list_changed"));
        }
        (mcp.tool_names(), mcp.call("plain", json!({})))
    };
    let (tools, called) = turn("disable");
    assert_eq!((tools.len(), &called.0["isError"]), (0, &json!(true)));
    assert_contains(called.text(), "tenon enable test.switch");
    let (tools, called) = turn("enable");
    assert_eq!((tools, called.ok()), (vec!["plain".to_owned()], "it ran".to_owned()));
}

#[test]
fn a_subscription_outlasts_edits_even_one_that_takes_its_resource_away() {
    let world = World::new();
    let extension = switch(&world).write();
    let (mut mcp, uri) = (extension.mcp(), format!("{URI}/one"));
    subscribe(&mut mcp, &uri);
    assert_told_no_more(&mut mcp);

    world.extension("switch").tool("lit", "").write();
    told(&mut mcp, "resources/list_changed");
    told(&mut mcp, "resources/updated");
    assert_contains(error(&mcp.request("resources/read", json!({ "uri": uri }))), "no resource");

    switch(&world).write();
    told(&mut mcp, "resources/list_changed");
    told(&mut mcp, "resources/updated");
    assert_eq!(read(&mut mcp, &uri), "false");
    flip(&extension, "one");
    told(&mut mcp, "resources/updated");
    assert_eq!(read(&mut mcp, &uri), "true");
}
