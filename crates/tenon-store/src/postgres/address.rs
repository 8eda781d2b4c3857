//! Reading a database's URL. It may hold a password, so no message repeats it.

use std::error::Error as _;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tenon_model::{Code, Diagnostic};
use tokio_postgres::Config;
use tokio_postgres::config::Host;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls;
use crate::Result;

pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    pub schema: String,
    pub pool_size: usize,
    /// The host, port and database, for messages.
    pub name: String,
}

/// For connecting, and for a server that has stopped acknowledging what it is sent.
pub(super) const NETWORK_DEADLINE: Duration = Duration::from_secs(10);
const POOL_SIZE: usize = 24;
const FORM: &str = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for an @ in any part, \
                    and likewise %2F for /, %3F for ? and %26 for &";

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let url = url.trim_start_matches('\u{feff}').trim();
        let is_ours = |scheme: &str| ["postgres", "postgresql"].contains(&&*scheme.to_ascii_lowercase());
        let Some((_, rest)) = url.split_once("://").filter(|(scheme, _)| is_ours(scheme)) else {
            return Err(invalid("it does not start with postgres://", FORM));
        };
        // Or else a part of the password could be taken for the host's name, and be shown as that.
        if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
            return Err(invalid("it has an @, / or ? in a place where that could mean two things", FORM));
        }
        let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut own, mut others) = ([const { None }; 4], Vec::new());
        for option in options.split('&').filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            match ["sslmode", "sslrootcert", "schema", "pool_size"].iter().position(|known| *known == name) {
                Some(found) => own[found] = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
                None => others.push(option),
            }
        }
        let [mode, authorities, schema, pool_size] = own;
        let mut config: Config = format!("postgres://{place}?{}", others.join("&")).parse().map_err(|error| {
            // What seems to be an unknown option may be the rest of a password.
            let cause = tokio_postgres::Error::source(&error).filter(|_| !options.contains("password="));
            invalid(&cause.map_or("one of its parts is not understood".to_owned(), ToString::to_string), FORM)
        })?;
        let (mode, tls) = tls::choose(mode.as_deref(), authorities.as_deref())?;
        config.ssl_mode(mode);
        notice_silence(&mut config);
        if config.get_application_name().is_none() {
            config.application_name("tenon");
        }
        Ok(Self { name: name(&config)?, schema: read_schema(schema)?, pool_size: read_size(pool_size)?, config, tls })
    }
}

pub(super) fn invalid(cause: &str, help: &str) -> Diagnostic {
    Diagnostic::error(Code::Invalid, format!("cannot use the database's URL: {cause}")).help(help)
}

/// By default, the system takes hours to give up on a machine that has vanished.
fn notice_silence(config: &mut Config) {
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(NETWORK_DEADLINE);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(NETWORK_DEADLINE);
    }
    config.keepalives_idle(config.get_keepalives_idle().min(NETWORK_DEADLINE));
    if config.get_keepalives_interval().is_none() {
        config.keepalives_interval(NETWORK_DEADLINE / 5);
    }
}

fn name(config: &Config) -> Result<String> {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(host)) if host.contains(':') => format!("[{host}]"),
        Some(Host::Tcp(host)) if !host.is_empty() => host.clone(),
        Some(Host::Unix(folder)) => folder.display().to_string(),
        _ => return Err(invalid("it names no host", FORM)),
    };
    let port = config.get_ports().first().unwrap_or(&5432);
    Ok(format!("{host}:{port}/{}", config.get_dbname().or(config.get_user()).unwrap_or_default()))
}

/// It goes into statements as it is.
fn read_schema(given: Option<String>) -> Result<String> {
    let schema = given.unwrap_or_else(|| "tenon".to_owned());
    let is_plain = schema.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if is_plain && schema.len() <= 63 && schema.starts_with(char::is_alphabetic) {
        return Ok(schema);
    }
    Err(invalid("`schema` is not a plain name", "use a small letter, and then up to 62 small letters, digits or _"))
}

fn read_size(given: Option<String>) -> Result<usize> {
    let size = given.map_or(Some(POOL_SIZE), |size| size.parse().ok()).filter(|size| (3..=3000).contains(size));
    size.ok_or_else(|| invalid("`pool_size` is not a number from 3 to 3000", "leave it out to get 24"))
}
