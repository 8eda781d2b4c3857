//! What format 1 stored still opens.

use serde_json::json;

use crate::support::World;

#[test]
fn a_project_its_roster_and_its_archive_of_format_1_work_as_they_are() {
    let world = World::new();
    world.write("notes.tar.gz", include_bytes!("fixtures/notes-1.tar.gz"));
    world.write("tenon.toml", include_str!("fixtures/project-1.toml"));
    world.write("tenon.lock", include_str!("fixtures/lock-1.toml"));
    world.sync().args(["--locked", "--offline"]).ok();
    let only_file = |folder: &str| {
        let mut entries = std::fs::read_dir(world.tenon_home.join(folder)).unwrap();
        entries.next().unwrap().unwrap().path()
    };
    let roster = include_str!("fixtures/roster-1.json");
    world.write(only_file("projects"), roster);
    let outline = serde_json::from_str::<serde_json::Value>(roster).unwrap()["entries"][0]["outline"].take();
    let name = outline.as_str().unwrap().replace("sha256:", "");
    world.write(world.tenon_home.join(format!("outlines/{name}.json")), include_str!("fixtures/outline-1.json"));
    world.write(only_file("logs-1").join("acme.notes.jsonl"), include_str!("fixtures/log-1.jsonl"));
    assert_eq!(world.tenon(["log", "--refused"]).json()["entries"][0]["subject"], "private/key");
    assert_eq!(world.call("n_greet").run().to_string(), "exit code 0\n--- stdout\nhello\n");
    assert_eq!(world.listed("tools"), json!([["n_greet"]]));
    assert_eq!(world.tenon(["diff", "acme.notes", "notes.tar.gz"]).json()["differences"].as_array().unwrap().len(), 1);
    world.tenon(["sync", "--locked"]).ok();
}
