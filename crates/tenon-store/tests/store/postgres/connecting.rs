//! URLs, logging in, and TLS.

use tenon_model::{Code, Diagnostic};
use tenon_store::Postgres;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::{node, operator, schema_of, texts};
use crate::backends::{LONG_LEASE, fresh_url, from_script, unique_name};
use crate::support::*;

on_postgres!(beside_others:
    a_wrong_login_is_named_without_its_password,
    other_spellings_of_a_url_reach_the_same_store,
    a_user_needs_only_to_own_the_schema,
    each_sslmode_encrypts_and_verifies_as_it_says,
);

/// The certificate of an authority that signed nothing here.
const STRANGER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stranger.pem");

async fn refused(url: &str, code: Code) -> Diagnostic {
    refusal(Postgres::connect(url, LONG_LEASE).await.map(drop), code)
}

/// Answers as a server without TLS does. Gives its address.
async fn plain_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            stream.read_exact(&mut [0; 8]).await.unwrap();
            stream.write_all(b"N").await.unwrap();
        }
    });
    address
}

#[tokio::test]
async fn a_bad_url_is_explained_without_its_password() {
    let host = plain_server().await;
    for (url, cause) in [
        ("mysql://me:secret@HOST/db", "does not start with postgres://"),
        ("password=secret", "does not start with postgres://"),
        ("postgres://me:my@secret@HOST/db", "could mean two things"),
        ("postgres://HOST/db?password=my@secret", "could mean two things"),
        ("postgres://HOST/db?password=my&secret=1", "not understood"),
        ("postgres://me:secret/db", "`port`"),
        ("postgres://me:secret@/db", "names no host"),
        ("postgres://me:secret@HOST/db?sslmod=require", "unknown option `sslmod`"),
        ("postgres://me:secret@HOST/db?sslmode=yes", "`sslmode` is unknown"),
        ("postgres://me:secret@HOST/db?sslmode=verify-ca", "would vouch for any server"),
        ("postgres://me:secret@HOST/db?sslrootcert=/dev/null", "/dev/null holds no certificate"),
        ("postgres://me:secret@HOST/db?schema=a%22b", "`schema` is not a plain name"),
        ("postgres://me:secret@HOST/db?pool_size=2", "`pool_size` is not a number from 3"),
    ] {
        let problem = refused(&url.replace("HOST", &host), Code::Invalid).await;
        assert!(problem.message.contains(cause) && !format!("{problem:?}").contains("secret"), "{url}: {problem}");
    }
    let url = format!("postgres://me:secret@{host}/db");
    refusal(Postgres::connect(&url, std::time::Duration::ZERO).await.map(drop), Code::Invalid);
}

#[tokio::test]
async fn a_server_without_tls_is_refused_where_tls_is_required() {
    let host = plain_server().await;
    for options in ["sslmode=require".to_owned(), format!("sslrootcert={STRANGER}")] {
        let problem = refused(&format!("postgres://me:secret@{host}/db?{options}"), Code::Io).await;
        let cause = "error performing TLS handshake: server does not support TLS";
        assert_eq!(problem.message, format!("cannot connect to PostgreSQL at {host}/db: {cause}"));
    }
}

async fn a_wrong_login_is_named_without_its_password() {
    let url = fresh_url();
    let problem = refused(&url.replace('@', "secret@"), Code::Io).await;
    assert!(problem.message.contains("password authentication failed"), "{problem}");
    assert!(!format!("{problem:?}").contains("secret"), "{problem}");
    let problem = refused(&url.replace('?', "_missing?"), Code::Io).await;
    assert!(problem.help.unwrap().starts_with("create the database"));
    node(&url).await;
}

async fn other_spellings_of_a_url_reach_the_same_store() {
    let url = fresh_url();
    node(&url).await.space("main").name_session("s").await.unwrap();
    for spelling in [
        format!("\u{feff} {url}&\r\n"),
        url.replace("postgres://", "PostgreSQL://"),
        url.replace("disable", "DISABLE"),
        url.replace("=test_", "=%74est_"),
    ] {
        assert_eq!(node(&spelling).await.space("main").has_session("s").await, Ok(true));
    }
}

async fn a_user_needs_only_to_own_the_schema() {
    let (url, user) = (fresh_url(), unique_name());
    let operator = operator(&url).await;
    let defaults = format!("ALTER ROLE {user} SET default_transaction_isolation = serializable");
    operator.batch_execute(&format!("CREATE ROLE {user} LOGIN PASSWORD 'a@b/c'; {defaults}")).await.unwrap();
    let url = format!("postgres://{user}:a%40b%2Fc@{}", url.split_once('@').unwrap().1);
    assert!(refused(&url, Code::Io).await.help.unwrap().contains("that schema's owner"));

    operator.batch_execute(&format!("CREATE SCHEMA {} AUTHORIZATION {user}", schema_of(&url))).await.unwrap();
    let space = node(&url).await.space("main");
    put(&state(&space), "a", "1").await;
    started(&space, "s").await.settle(&[], completed()).await.unwrap();
}

async fn each_sslmode_encrypts_and_verifies_as_it_says() {
    let (url, ours) = (fresh_url(), from_script("TENON_TEST_DATABASE_AUTHORITY"));
    let operator = operator(&url).await;
    let from_windows = tempfile::NamedTempFile::new().unwrap();
    let text = std::fs::read_to_string(&ours).unwrap().replace('\n', "\r\n");
    std::fs::write(&from_windows, format!("\u{feff}{text}\r\n")).unwrap();
    // This reaches the same server, under a name that its certificate lacks.
    let misnamed = format!("{}&hostaddr=127.0.0.1", url.replace("127.0.0.1", "other.test"));
    for (url, options, outcome) in [
        (&url, "sslmode=disable".to_owned(), Ok(false)),
        (&url, String::new(), Ok(true)),
        (&url, "sslmode=prefer".to_owned(), Ok(true)),
        (&misnamed, "sslmode=require".to_owned(), Ok(true)),
        (&url, format!("sslmode=require&sslrootcert={STRANGER}"), Err("UnknownIssuer")),
        (&misnamed, format!("sslmode=verify-ca&sslrootcert={ours}"), Ok(true)),
        (&url, format!("sslmode=verify-full&sslrootcert={ours}"), Ok(true)),
        (&url, format!("sslmode=verify-full&sslrootcert={STRANGER}"), Err("UnknownIssuer")),
        (&url, format!("sslrootcert={}", from_windows.path().display()), Ok(true)),
        (&url, "sslmode=verify-full".to_owned(), Err("UnknownIssuer")),
        (&misnamed, format!("sslmode=verify-full&sslrootcert={ours}"), Err("not valid for name")),
        (&misnamed, format!("sslrootcert={ours}"), Err("not valid for name")),
    ] {
        let name = unique_name();
        let url = format!("{}&application_name={name}", url.replace("sslmode=disable", &options));
        match outcome {
            Ok(is_encrypted) => {
                let space = node(&url).await.space("main");
                put(&state(&space), "a", "1").await;
                let sql = "SELECT DISTINCT ssl::text FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)";
                let found = texts(&operator, &format!("{sql} WHERE application_name = '{name}'")).await;
                assert_eq!(found, [is_encrypted.to_string()], "{options}");
            }
            Err(cause) => {
                let problem = refused(&url, Code::Io).await;
                assert!(problem.message.contains(cause), "{options}: {problem}");
            }
        }
    }
}
