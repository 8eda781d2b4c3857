//! PostgreSQL's errors, in words that say what to do.

use std::error::Error as _;
use std::fmt::Display;

use tenon_model::{Code, Diagnostic};
use tokio_postgres::Error;
use tokio_postgres::error::{Severity, SqlState};

use super::connection::Server;
use super::schema::FORMAT;

pub(super) const CHECK_SERVER: &str = "check that the server is running and can be reached, then try again";

impl Server {
    pub(super) fn not_connected(&self, error: &Error) -> Diagnostic {
        let cause = cause(error);
        let help = match error.code() {
            Some(&SqlState::INVALID_PASSWORD | &SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
                "check the user, password and `sslmode` in the URL against the server's pg_hba.conf"
            }
            Some(&SqlState::INVALID_CATALOG_NAME) => "create the database, or correct its name in the URL",
            Some(&SqlState::TOO_MANY_CONNECTIONS) => {
                "raise the server's max_connections, or lower `pool_size` in the URL"
            }
            None if cause.contains("TLS") => "check the host, `sslmode` and `sslrootcert` in the URL",
            None if cause.contains("password") => "give the password in the URL",
            _ => CHECK_SERVER,
        };
        self.failed("cannot connect to", cause).help(help)
    }

    /// For a statement that failed, and took its transaction with it.
    pub(super) fn explain(&self, error: &Error) -> Diagnostic {
        if is_lost(error) {
            return self
                .failed("lost the connection to", cause(error))
                .help(format!("nothing was changed: {CHECK_SERVER}"));
        }
        let help = match error.code() {
            Some(&SqlState::UNDEFINED_TABLE | &SqlState::UNDEFINED_COLUMN | &SqlState::UNDEFINED_FUNCTION) => {
                return self.damaged(cause(error));
            }
            Some(&SqlState::DISK_FULL) => {
                "nothing earlier was lost: free some disk space on the server, then try again"
            }
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                "let the user create Tenon's schema, or make it that schema's owner"
            }
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => "connect to the primary server",
            Some(&SqlState::DUPLICATE_TABLE) => "give Tenon a schema of its own, with `schema` in the URL",
            _ => "nothing was changed: the server's log may say more",
        };
        self.failed("cannot use", cause(error)).help(help)
    }

    /// For a commit that was sent, and failed.
    pub(super) fn explain_commit(&self, error: &Error) -> Diagnostic {
        if !is_lost(error) || error.code() == Some(&SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT) {
            return self.explain(error);
        }
        let cause = format!("{}; the change may or may not have been stored", cause(error));
        self.failed("during a commit, lost the connection to", cause)
            .help("look before you repeat it, or repeat it under the same request id")
    }

    pub(super) fn failed(&self, action: &str, cause: impl Display) -> Diagnostic {
        Diagnostic::error(Code::Io, format!("{action} PostgreSQL at {}: {cause}", self.address.name))
    }

    pub(super) fn damaged(&self, cause: impl Display) -> Diagnostic {
        Diagnostic::error(Code::StoredFormat, format!("{} is damaged: {cause}", self.schema_name()))
            .help("if a newer Tenon has used it, upgrade; if not, restore the database from a backup")
    }

    pub(super) fn check_format(&self, format: Option<i64>) -> Result<(), Diagnostic> {
        match format {
            Some(FORMAT) => Ok(()),
            Some(format) if format > FORMAT => {
                let schema = self.schema_name();
                let message = format!("{schema} has format {format}, and this Tenon reads up to format {FORMAT}");
                Err(Diagnostic::error(Code::StoredFormat, message).help("upgrade Tenon"))
            }
            _ => Err(self.damaged("it has no format version")),
        }
    }

    fn schema_name(&self) -> String {
        format!("the schema {} of PostgreSQL at {}", self.address.schema, self.address.name)
    }
}

/// Whether the connection is gone, as opposed to one statement having been refused.
pub(super) fn is_lost(error: &Error) -> bool {
    match error.as_db_error() {
        Some(refusal) => refusal.parsed_severity() != Some(Severity::Error),
        None => error.is_closed() || error.source().is_some_and(|source| source.is::<std::io::Error>()),
    }
}

/// Without the server's details, which can quote a row.
fn cause(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}
