//! What can be a key or a prefix, and how long ones are ordered.

use std::collections::BTreeSet;

use serde_json::json;
use tenon_model::{Code, Digest};
use tenon_store::limits::{KEY_BYTES, NAME_BYTES};
use tenon_store::{Key, Query};

use crate::support::{key, refusal, space, state};

on_both!(
    a_prefix_matches_whole_parts_of_tuples_or_the_start_of_strings,
    the_longest_keys_keep_their_order_however_much_they_share,
);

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

async fn the_longest_keys_keep_their_order_however_much_they_share() {
    // Noise, which no database can squeeze into a short index entry.
    let noise: String = (0..64_u8).map(|number| Digest::of([[number]]).hex().to_owned()).collect();
    let (collection, index) = (&noise[..NAME_BYTES], key(&noise[..KEY_BYTES]));
    let names =
        [1022, 1023, 1024, KEY_BYTES - 1].map(|shared| ["", "\0", "z"].map(|end| format!("{}{end}", &noise[..shared])));
    let names = Vec::from_iter(BTreeSet::from_iter(names.concat()));
    let mut store = state(&space()).write().await.unwrap();
    for name in names.iter().rev().chain(&names) {
        store.put(collection, &key(&**name), Some(&index), name.as_bytes()).await.unwrap();
    }
    for (place, name) in names.iter().enumerate() {
        let (after, rows) =
            (Some(key(&**name)), |names: &[String]| Vec::from_iter(names.iter().map(|it| it.clone().into_bytes())));
        let query = Query { after: after.clone(), ..Query::default() };
        assert!(store.page(collection, &query).await.unwrap() == rows(&names[place + 1..]));
        let query = Query { index: Some(index.clone()), reverse: true, ..query };
        assert!(store.page(collection, &query).await.unwrap().iter().rev().eq(&rows(&names[..place])));
        let started_so = names.iter().filter(|other| other.starts_with(name)).count();
        assert_eq!(store.count(collection, None, after.as_ref()).await, Ok(started_so as u64));
        assert!(store.get(collection, &key(&**name)).await.unwrap().unwrap() == name.as_bytes());
    }
}
