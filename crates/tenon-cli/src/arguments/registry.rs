//! The commands that publish to a registry, search one, or run one.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use tenon_registry::GateLimits;
use url::Url;

#[derive(Subcommand)]
pub(crate) enum Publishing {
    /// Send an extension to a registry, which checks and tests it before it takes it
    Publish(Publish),
    /// Keep a published version from being newly chosen. Locks that hold it still work
    Yank(Yank),
    /// Find packages in a registry
    Search(Search),
    /// Run a registry
    #[command(subcommand)]
    Registry(Operating),
}

#[derive(Args)]
pub(crate) struct Publish {
    /// The extension's folder
    #[arg(default_value = ".")]
    pub(crate) dir: PathBuf,
    #[command(flatten)]
    pub(crate) registry: Chosen,
    /// Do all that the registry would, and publish nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Only warn of tool names that providers refuse: for an old package's last release
    #[arg(long)]
    pub(crate) allow_unsafe_tool_names: bool,
}

#[derive(Args)]
pub(crate) struct Yank {
    /// The package and its version, as acme.notes@1.2.0
    #[arg(value_name = "ID@VERSION")]
    pub(crate) release: String,
    /// Let it be chosen again
    #[arg(long)]
    pub(crate) undo: bool,
    #[command(flatten)]
    pub(crate) registry: Chosen,
}

#[derive(Args)]
pub(crate) struct Search {
    /// Each has to be in the id, description, keywords or tools [default: list all]
    pub(crate) words: Vec<String>,
    /// How many to print
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = value_parser!(u16).range(1..=1000))]
    pub(crate) limit: u16,
    #[command(flatten)]
    pub(crate) registry: Chosen,
}

#[derive(Args)]
pub(crate) struct Chosen {
    /// A URL or a folder [default: `registry` in tenon.toml, or else TENON_REGISTRY]
    #[arg(long = "registry", value_name = "R")]
    pub(crate) typed: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Operating {
    /// Serve a registry: its files, publishing, search and web pages
    Serve(ServeRegistry),
    /// Print a new token, with which one publisher can publish and yank
    Token(RegistryToken),
    /// Prove the archive on stdin. `publish` and the server start this
    #[command(hide = true)]
    Gate { orders: String },
}

#[derive(Args)]
pub(crate) struct ServeRegistry {
    /// A folder, or s3://BUCKET/PREFIX
    pub(crate) store: String,
    /// The port, or address and port, to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7780", value_parser = super::address)]
    pub(crate) listen: SocketAddr,
    /// The address at which users reach it, for its pages to show
    #[arg(long, value_parser = web_address)]
    pub(crate) url: Option<Url>,
    /// How many packages are proved at once
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u16).range(1..))]
    pub(crate) gates: u16,
    /// How many more may wait
    #[arg(long, value_name = "N", default_value_t = 16)]
    pub(crate) queue: u16,
    /// The time that proving one package may take
    #[arg(long, value_name = "N", default_value_t = GateLimits::USUAL.seconds, value_parser = value_parser!(u32).range(1..))]
    pub(crate) gate_seconds: u32,
    /// The memory that it may take, and the scratch files, in MiB
    #[arg(long, value_name = "N", default_value_t = GateLimits::USUAL.mebibytes, value_parser = value_parser!(u32).range(64..))]
    pub(crate) gate_mib: u32,
}

#[derive(Args)]
pub(crate) struct RegistryToken {
    /// A folder, or s3://BUCKET/PREFIX
    pub(crate) store: String,
    /// What its packages' ids have before the dot
    pub(crate) publisher: String,
    /// Make none, and list the publisher's tokens
    #[arg(long, conflicts_with = "revoke")]
    pub(crate) list: bool,
    /// Make none, and revoke the one with this id, or else all of the publisher's
    #[arg(long, value_name = "ID")]
    pub(crate) revoke: Option<Option<String>>,
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.query().or(url.fragment()).is_none();
    Url::parse(text).ok().filter(is_plain).ok_or("write it as https://extensions.example.com")
}
