//! The inside of a program's network: loopback alone, with listeners that the host serves from outside.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use super::process::check;
use super::wire::{self, Report};

/// Passes the listeners to the host, and points `env` at the proxy.
pub(super) fn open(
    host: &UnixStream,
    loopback_ports: &[(String, u16)],
    env: &mut BTreeMap<OsString, OsString>,
) -> io::Result<()> {
    raise_loopback()?;
    // They stay open here until all are bound, so that the proxy cannot be given one of their ports.
    let mut listeners = Vec::new();
    let mut entries: Vec<_> = loopback_ports.iter().enumerate().collect();
    // An address that is spelled out has first claim on itself.
    entries.sort_by_key(|(_, (name, _))| literal(name).is_none());
    for (index, (name, port)) in entries {
        let both = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        // Binding fails where an earlier entry has the address, or there is no IPv6. The proxy serves those too.
        let addresses = literal(name).map_or(both, |address| vec![address]).into_iter();
        listeners.extend(addresses.filter_map(|at| Some((Some(index), TcpListener::bind((at, *port)).ok()?))));
    }
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", proxy.local_addr()?);
    for (loopback, listener) in listeners.into_iter().chain([(None, proxy)]) {
        wire::send(host, &Report::Listening { loopback }, &[listener.as_fd()])?;
    }

    env.retain(|name, _| !name.eq_ignore_ascii_case("no_proxy") && !name.eq_ignore_ascii_case("all_proxy"));
    env.extend(["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name.into(), (&url).into())));
    env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    Ok(())
}

fn literal(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: an `ifreq` is plain data, for which all zeroes are valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request takes an `ifreq`, which outlives the call.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) }).map(drop)
}
