//! What a program without a network cannot ask of the kernel. Each twin is the same probe, trusted.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use tenon_sandbox::Confinement;

use crate::fixture::World;
use crate::probe::failure;

crate::tests![no_socket_reaches_outside, dangerous_calls_are_refused, other_processes_are_out_of_reach];

pub(crate) fn no_socket_reaches_outside() {
    let world = World::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let confinement = world.grant(&[], &["work"]);
    for (kind, address) in [("tcp", tcp.local_addr()), ("udp", udp.local_addr())] {
        assert_refused(&world, &confinement, &[kind, &address.unwrap().to_string()]);
    }
    assert_only_stream_pairs(&world, &confinement);
}

/// Not even a socket inside a write grant can be reached.
pub(crate) fn assert_only_stream_pairs(world: &World, confinement: &Confinement) {
    let name = world.root.to_str().unwrap();
    let _stream = UnixListener::bind(world.path("work/stream")).unwrap();
    let _datagram = UnixDatagram::bind(world.path("work/datagram")).unwrap();
    let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    let netlink = [libc::SYS_socket as i32, libc::AF_NETLINK, libc::SOCK_RAW].map(|number| number.to_string());
    assert_refused(world, confinement, &["unix", "stream"]);
    assert_refused(world, confinement, &["datagram-pair", "datagram"]);
    assert_refused(world, confinement, &["abstract", name]);
    assert_refused(world, confinement, &["call", &netlink[0], &netlink[1], &netlink[2]]);
    assert_eq!(world.stdout(world.probe(&["stream-pair"], Some(confinement.clone()))), "ok");
}

#[track_caller]
fn assert_refused(world: &World, confinement: &Confinement, probe: &[&str]) {
    assert_eq!(world.stdout(world.probe(probe, Some(confinement.clone()))), failure(libc::EPERM), "{probe:?}");
    assert_eq!(world.stdout(world.probe(probe, None)), "ok", "{probe:?}");
}

pub(crate) fn call(world: &World, numbers: &[i64], confinement: Option<Confinement>) -> String {
    let numbers: Vec<_> = numbers.iter().map(i64::to_string).collect();
    let arguments: Vec<_> = ["call"].into_iter().chain(numbers.iter().map(String::as_str)).collect();
    world.stdout(world.probe(&arguments, confinement))
}

/// The arguments are such that a call that got through would do nothing, and fail in some other way than a refusal.
pub(crate) fn dangerous_calls_are_refused() {
    let world = World::new();
    let confined = |numbers: &[i64]| call(&world, numbers, Some(world.grant(&[], &[])));
    let refused: [&[i64]; 9] = [
        &[libc::SYS_ptrace, libc::PTRACE_CONT as i64],
        &[libc::SYS_mount],
        &[libc::SYS_setns, -1],
        &[libc::SYS_unshare, (libc::CLONE_NEWUSER | 1).into()],
        &[libc::SYS_keyctl, -1],
        &[libc::SYS_bpf, -1],
        &[libc::SYS_socket, libc::AF_VSOCK.into(), -1],
        &[libc::SYS_ioctl, -1, libc::TIOCSTI as i64],
        &[libc::SYS_ioctl, -1, libc::TIOCSTI as i64 | 1 << 32],
    ];
    for numbers in refused {
        assert_eq!(confined(numbers), failure(libc::EPERM), "{numbers:?}");
    }
    for number in [libc::SYS_io_uring_setup, libc::SYS_clone3, libc::SYS_getpid | 0x4000_0000] {
        assert_eq!(confined(&[number]), failure(libc::ENOSYS), "{number}");
    }
    assert_eq!(confined(&[libc::SYS_ioctl, -1, libc::FIONREAD as i64]), failure(libc::EBADF));
    assert_eq!(confined(&[libc::SYS_getpid]), "ok");
    assert_eq!(call(&world, refused[7], None), failure(libc::EBADF));
}

pub(crate) fn other_processes_are_out_of_reach() {
    let world = World::new();
    let mut neighbour = std::process::Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let id = neighbour.id().to_string();
    let confined = |probe: &[&str]| world.stdout(world.probe(probe, Some(world.grant(&[], &[]))));
    for probe in [["signal", &id], ["limit", &id]] {
        assert_ne!(confined(&probe), "ok", "{probe:?}");
        assert_eq!(world.stdout(world.probe(&probe, None)), "ok", "{probe:?}");
    }
    assert_eq!([confined(&["signal", "self"]), confined(&["limit", "0"])], ["ok", "ok"]);
    let environment = format!("cat /proc/{id}/environ");
    world.refuses(&world.grant(&[], &[]), &[&environment, "cat /proc/$PPID/environ"]);
    world.stdout(world.shell(&environment, None));
    // Whether or not the signal is refused, the parent lives to report the exit.
    assert_eq!(world.run(world.shell("kill -9 $PPID; exit 7", Some(world.grant(&[], &[])))).unwrap().code, 7);
    neighbour.wait().unwrap();
}
