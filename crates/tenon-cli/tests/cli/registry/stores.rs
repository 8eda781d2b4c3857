//! What has to hold on any store. Each of these runs on a folder, and on a real S3 server.

use serde_json::json;

use super::s3::{Seaweed, reaching};
use super::shelf::Stall;
use super::{Shelf, at_version, draft, journey, notes, refusals, tokens};
use crate::support::{Response, Server, World, assert_contains, eventually};

macro_rules! on_every_store {
    ($($name:ident: $test:path,)*) => {
        $(
            #[test]
            fn $name() {
                $test(&Shelf::in_folder(&World::new()));
            }
        )*

        #[test]
        #[ignore = "needs SeaweedFS"]
        fn all_of_these_hold_on_s3() {
            let seaweed = Seaweed::start();
            $($test(&Shelf { world: &World::new(), bucket: Some(seaweed.bucket(stringify!($name))) });)*
            a_lost_answer(&Shelf { world: &World::new(), bucket: Some(seaweed.bucket("lost/answer")) });
        }
    };
}

on_every_store! {
    a_package_goes_from_a_scaffold_to_a_call_in_a_second_home: journey::the_whole_way,
    a_refusal_has_the_words_of_a_dry_run_and_leaves_no_trace: refusals::each_refusal,
    a_token_is_one_publisher_s_and_can_be_revoked: tokens::revoking,
    of_two_publishes_of_one_version_one_wins: one_version_twice,
    two_versions_at_once_are_both_kept: two_versions_at_once,
    a_server_killed_in_a_publish_lists_nothing_without_its_archive: killed_in_a_publish,
    servers_on_one_store_find_each_other_s_packages_and_yanks: shared_search,
}

fn one_version_twice(shelf: &Shelf<'_>) {
    let (world, servers) = (shelf.world, [shelf.serve(), shelf.serve()]);
    // The first round races to make the index, and in the second both are held just before they replace it.
    for (round, version) in ["1.0.0", "1.0.1"].into_iter().enumerate() {
        let stall = (round > 0 || shelf.bucket.is_some()).then(|| shelf.stall());
        let publishes = [0, 1].map(|side| {
            at_version(world, draft(world, "notes", &format!("side {side}")), version);
            let copy = format!("../notes-{round}-{side}");
            std::fs::rename(world.path("../notes"), world.path(&copy)).unwrap();
            servers[side].tenon(["publish", &copy])
        });
        let publishes = publishes.map(|publish| publish.spawn());
        eventually("both are stored", || stall.is_none() || shelf.count(".json") == round + 2);
        drop(stall);
        let [first, second] = publishes.map(|publish| publish.finish());
        let (side, winner, loser) = if first.code == Some(0) { (0, first, second) } else { (1, second, first) };
        winner.ok();
        loser.fails("version-exists");
        assert_eq!([".tar.gz", ".json"].map(|ending| shelf.count(ending)), [round + 1; 2]);
        servers[1 - side].tenon(["add", &format!("test.notes@={version}"), "--yes"]).ok();
        assert_eq!(world.call("notes").ok().trim(), format!("side {side}"));
    }
    assert_eq!(servers[0].versions("notes"), ["1.0.0", "1.0.1"]);
}

fn two_versions_at_once(shelf: &Shelf<'_>) {
    let (world, servers) = (shelf.world, [shelf.serve(), shelf.serve()]);
    servers[0].publish(&notes(world, "1.0.0")).ok();
    let stall = shelf.stall();
    let publishes = [(0, "1.0.2"), (1, "1.0.1")].map(|(side, version)| {
        let publish = servers[side].publish(&notes(world, version)).spawn();
        eventually("it is stored", || shelf.count(".json") == side + 2);
        publish
    });
    drop(stall);
    publishes.into_iter().for_each(|publish| drop(publish.finish().ok()));
    assert_eq!(servers[1].versions("notes"), ["1.0.0", "1.0.1", "1.0.2"]);
}

fn killed_in_a_publish(shelf: &Shelf<'_>) {
    let (world, server) = (shelf.world, shelf.serve());
    server.publish(&notes(world, "1.0.0")).ok();
    let stall = shelf.stall();
    let publish = server.publish(&notes(world, "1.0.1")).spawn();
    // It is held at its write of the index, so the archive and the record have to have come before that.
    eventually("it is stored", || shelf.count(".tar.gz") == 2 && shelf.count(".json") == 2);
    drop(server);
    publish.finish().fails("network");
    if let Stall::Bucket(hold) = &stall {
        hold.discard();
    }
    drop(stall);
    let server = shelf.serve();
    assert_eq!(server.versions("notes"), ["1.0.0"]);
    server.publish(&notes(world, "1.0.1")).ok();
    server.tenon(["add", "test.notes", "--yes"]).ok();
    assert_eq!(world.call("notes").ok().trim(), "1.0.1");
    eventually("the gates' files are gone", || shelf.leftovers() == 0);
}

fn shared_search(shelf: &Shelf<'_>) {
    let [first, second] = [shelf.serve(), shelf.serve()];
    for version in ["1.0.0", "1.1.0"] {
        first.publish(&notes(shelf.world, version)).ok();
    }
    second.tenon(["yank", "test.notes@1.1.0"]).ok();
    assert_eq!(second.tenon(["search", "notes"]).json()["packages"][0]["version"], "1.0.0");
    eventually("the other server knows", || {
        std::thread::sleep(std::time::Duration::from_millis(250));
        first.tenon(["search", "notes"]).json()["packages"][0]["version"] == "1.0.0"
    });
    assert_eq!(shelf.serve().tenon(["search"]).json()["total"], 1);
}

fn a_lost_answer(shelf: &Shelf<'_>) {
    let server = shelf.serve();
    shelf.bucket.as_ref().unwrap().relay.lose_an_answer();
    server.publish(&notes(shelf.world, "1.0.0")).ok();
    assert_eq!(server.versions("notes"), ["1.0.0"]);
}

#[test]
fn a_version_whose_archive_cannot_be_written_is_not_listed_and_the_cause_stays_in_the_log() {
    let world = World::new();
    let mut server = Shelf::in_folder(&world).serve();
    world.write("../registry/v1/packages/test", "in the way");
    let refusal = server.publish(&notes(&world, "1.0.0")).fails("registry");
    assert!(!refusal.contains("../registry"), "{refusal}");
    server.process.expect_stderr("cannot write to ../registry");
    assert_eq!(server.versions("notes"), [""; 0]);
    std::fs::remove_file(world.path("../registry/v1/packages/test")).unwrap();
    server.publish(&notes(&world, "1.0.0")).ok();
}

#[test]
fn an_s3_server_that_ignores_conditions_is_refused() {
    let careless = Server::start(|_| {
        let marker = Response::ok(json!({ "format": 1 }).to_string()).header("etag", "\"1\"");
        marker.header("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT")
    });
    let world = World::new();
    let refusal =
        reaching(world.tenon(["registry", "serve", "s3://bucket", "--listen", "0"]), careless.port).fails("registry");
    assert_contains(refusal, "s3://bucket ignores conditional writes");
}

#[test]
fn a_bucket_without_credentials_is_refused_before_any_request() {
    let open = |store: &str, names: &[&str]| {
        let variables = names.iter().map(|name| (format!("AWS_{name}"), "http://127.0.0.1:1".to_owned()));
        tenon_registry::Store::open(store, &variables.collect()).map(drop).map_err(|problem| problem.message)
    };
    let complete = ["ENDPOINT_URL", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"];
    assert_eq!(open("s3://bucket/prefix", &complete), Ok(()));
    assert_eq!(open("s3://bucket", &["ENDPOINT_URL"]).unwrap_err(), "there are no credentials for s3://bucket");
    assert_eq!(open("s3:///prefix", &complete).unwrap_err(), "the store's URL does not name a bucket");
    assert_eq!(open("gs://bucket", &complete).unwrap_err(), "\"gs://bucket\" is not a registry's store");
}
