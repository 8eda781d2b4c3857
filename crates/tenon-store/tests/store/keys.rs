//! What can be a key or a prefix.

use serde_json::json;
use tenon_model::Code;
use tenon_store::{Key, Query};

use crate::support::{key, refusal, space, state};

#[test]
fn only_strings_numbers_and_flat_lists_are_keys() {
    for bad in [json!(null), json!(true), json!({}), json!([[1]]), json!(["a", null]), json!(f64::NAN)] {
        refusal(Key::from_json(&bad), Code::Invalid);
    }
    for good in [json!(""), json!(-1.5), json!([]), json!(["a\0", 1])] {
        assert_eq!(Key::from_json(&good).unwrap().to_string(), good.to_string());
    }
}

#[test]
fn equal_numbers_are_one_key() {
    assert_eq!(key(-0.0), key(0));
    assert_eq!(key(json!([2.0])), key(json!([2])));
}

#[tokio::test]
async fn a_prefix_matches_whole_parts_of_tuples_or_the_start_of_strings() {
    let mut transaction = state(&space()).write().await.unwrap();
    for name in [json!("ab"), json!(["a"]), json!(["a", 1]), json!(["a\0", 1]), json!(["ab", 1]), json!([7, 1])] {
        transaction.put("notes", &key(name.clone()), None, name.to_string().as_bytes()).await.unwrap();
    }
    let mut page = async |prefix| {
        let rows = transaction.page("notes", &Query { prefix: Some(key(prefix)), ..Query::default() }).await?;
        Ok(String::from_utf8(rows.join(&b' ')).unwrap())
    };
    assert_eq!(page(json!("a")).await.unwrap(), r#""ab""#);
    assert_eq!(page(json!(["a"])).await.unwrap(), r#"["a"] ["a",1]"#);
    assert!(refusal(page(json!(7)).await, Code::Invalid).help.unwrap().contains("[7]"));
    assert_eq!(page(json!([7])).await.unwrap(), "[7,1]");
}
