//! Backups: what they hold, and which are kept.

use std::fs;
use std::os::unix::fs::MetadataExt;

use tempfile::tempdir;
use tenon_store::Backup;

use crate::support::{STATE_FILE, get, key, names, put, state_in};

#[tokio::test]
async fn a_backup_holds_what_was_committed_and_can_be_put_back() {
    let (folder, restored) = (tempdir().unwrap(), tempdir().unwrap());
    let state = state_in(&folder);
    put(&state, "a", "old").await;
    let mut store = state.write().await.unwrap();
    store.put("notes", &key("a"), None, b"new").await.unwrap();
    let Backup::File(backup) = store.backup("../v1 to v2").await.unwrap() else { panic!("it is no file") };
    store.commit().await.unwrap();
    assert_eq!(backup, folder.path().join("backups/acme.notes/0001----v1-to-v2.db"));
    assert_eq!(backup.metadata().unwrap().mode() & 0o777, 0o600);

    fs::create_dir(restored.path().join("state")).unwrap();
    fs::copy(backup, restored.path().join(STATE_FILE)).unwrap();
    let restored = state_in(&restored);
    let mut reader = restored.read().await.unwrap();
    put(&restored, "a", "newer").await;
    assert_eq!(reader.get("notes", &key("a")).await.unwrap().unwrap(), b"old");
    assert_eq!(get(&state, "a").await.unwrap(), "new");
}

#[tokio::test]
async fn the_newest_are_kept_and_failed_attempts_count_as_one() {
    let folder = tempdir().unwrap();
    let state = state_in(&folder);
    let attempt = async |label, commits| {
        let mut store = state.write().await.unwrap();
        store.backup(label).await.unwrap();
        if commits {
            store.commit().await.unwrap();
        }
        names(folder.path().join("backups/acme.notes"))
    };
    attempt("import", true).await;
    attempt("import", true).await;
    for commits in [false, false, false, false, true] {
        assert_eq!(attempt("v1", commits).await, ["0001-import.db", "0002-import.db", "0003-v1.db"]);
    }
    assert_eq!(attempt("v2", true).await, ["0002-import.db", "0003-v1.db", "0004-v2.db"]);
}
