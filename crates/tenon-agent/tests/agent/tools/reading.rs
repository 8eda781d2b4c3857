use serde_json::json;
use tenon_model::Code;

use super::Scratch;

#[tokio::test]
async fn text_comes_as_it_is() {
    for text in ["", "a\n", "\u{feff}a\r\n\r\n\tb"] {
        assert_eq!(Scratch::new(&[("a", text)]).text("read_file", json!({ "path": "a" })).await, text);
    }
}

#[tokio::test]
async fn a_part_of_a_file_says_where_to_go_on() {
    let scratch = Scratch::new(&[("a", "1\n2\n3\n4\n")]);
    assert_eq!(
        scratch.text("read_file", json!({ "path": "a", "offset": 2.0, "limit": 2 })).await,
        "2\n3\n\n[These are lines 2 to 3 of 4. For more, use offset 4.]"
    );
    assert_eq!(scratch.text("read_file", json!({ "path": "a", "offset": 4, "limit": 1e30 })).await, "4\n");
    assert_eq!(scratch.refusal("read_file", json!({ "path": "a", "offset": 5 })).await, Code::InvalidInput);
}

#[tokio::test]
async fn long_lines_are_bounded_and_never_stall_the_reader() {
    let scratch = Scratch::new(&[("a", &format!("1\n{}\n3\n", "€".repeat(100_000)))]);
    let from = |offset: u32| scratch.text("read_file", json!({ "path": "a", "offset": offset }));
    assert!(from(1).await.ends_with("use offset 2.]"));
    let long = from(2).await;
    assert!(long.len() < 110_000 && long.contains("€\n[Line 2 is cut") && long.ends_with("use offset 3.]"));
}

#[tokio::test]
async fn images_are_known_by_their_bytes_and_other_binaries_refused() {
    let scratch = Scratch::new(&[("folder/binary.png", "a\0b")]);
    scratch.write("picture", b"\x89PNG\r\n\x1a\n\0");
    scratch.write("latin", b"caf\xe9");
    let images = scratch.call("read_file", json!({ "path": "picture" })).await.unwrap().images;
    assert_eq!((images[0].mime_type.as_str(), images[0].data.len()), ("image/png", 9));
    assert!(scratch.text("read_file", json!({ "path": "latin" })).await.starts_with("caf\u{fffd}\n[Bytes that"));
    assert!(std::process::Command::new("mkfifo").arg(scratch.path("pipe")).status().unwrap().success());
    let refused = [
        ("folder/binary.png", Code::InvalidInput),
        ("folder", Code::InvalidInput),
        ("b", Code::NotFound),
        ("pipe", Code::Io),
    ];
    for (path, code) in refused {
        assert_eq!(scratch.refusal("read_file", json!({ "path": path })).await, code, "{path}");
    }
}
