//! Runs a test where there is no network but loopback, and no process but its own.

use std::os::fd::AsRawFd;
use std::process::Command;

const INSIDE: &str = "TENON_TEST_IS_INSIDE";

/// Proof of being in there. No agent is started without it.
pub(super) struct Sealed(());

/// Starts the test binary again in new namespaces, for the calling test alone, which then gets to run `test`.
pub(super) fn sealed(test: impl FnOnce(&Sealed)) {
    if std::env::var_os(INSIDE).is_some() {
        let devices = std::fs::read_to_string("/proc/net/dev").unwrap();
        let names: Vec<&str> = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
        assert_eq!((names, std::process::id()), (vec!["lo"], 1));
        raise_loopback();
        return test(&Sealed(()));
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]).env(INSIDE, "1");
    let output = unshare.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", &name]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
}

fn raise_loopback() {
    let socket = std::net::UdpSocket::bind("0.0.0.0:0").unwrap();
    // SAFETY: `ifreq` is plain data, and the call only reads it.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS, &raw const request)
    };
    assert_eq!(status, 0, "{}", std::io::Error::last_os_error());
}
