//! A PostgreSQL server for one test alone, since a deployment takes a whole database and some tests restart it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::support::repository;

pub(super) struct Database {
    pub(super) url: String,
    restart: String,
    /// The server lasts until this one's stdin is closed.
    keeper: Child,
}

impl Database {
    pub(super) fn start() -> Self {
        let tell = r#"printf '%s\n' "$TENON_TEST_DATABASE" "$TENON_TEST_DATABASE_RESTART"; cat"#;
        let mut command = Command::new(repository().join("scripts/with-postgres"));
        let mut keeper = command.args(["sh", "-c", tell]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(keeper.stdout.take().unwrap()).lines();
        let [url, restart] = [(); 2].map(|()| lines.next().expect("PostgreSQL did not start").unwrap());
        Self { url, restart, keeper }
    }

    /// As after a crash.
    pub(super) fn restart(&self) {
        assert!(Command::new("sh").args(["-c", &self.restart]).status().unwrap().success());
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let _ = self.keeper.wait();
    }
}
