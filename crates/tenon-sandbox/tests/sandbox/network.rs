//! The proxy and the relays, against servers of the tests' own on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use tenon_sandbox::{BoxFuture, Confinement, Gate, Network, Program};

use crate::calls;
use crate::fixture::{World, eventually};
use crate::probe::failure;

crate::tests![
    every_request_on_a_connection_goes_through_the_gate,
    a_request_reaches_the_server_as_the_gate_saw_it,
    a_tunnel_opens_only_where_the_gate_allows,
    bad_requests_and_dead_servers_get_an_answer,
    only_a_listed_loopback_port_can_be_dialled,
    what_is_sent_just_before_the_exit_arrives,
    other_sockets_stay_closed,
    the_proxy_variables_overrule_the_callers,
];

/// Admits the hosts that it has an address for, and notes each question.
pub(crate) struct Table {
    hosts: Vec<(&'static str, SocketAddr)>,
    asked: Mutex<Vec<String>>,
}

impl Gate for Table {
    fn admit<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, Result<Vec<SocketAddr>, String>> {
        self.asked.lock().unwrap().push(format!("{host} {port}"));
        let found: Vec<_> = self.hosts.iter().filter(|(name, _)| *name == host).map(|(_, address)| *address).collect();
        Box::pin(async move { if found.is_empty() { Err(format!("{host} is not granted")) } else { Ok(found) } })
    }
}

pub(crate) fn online(world: &World, hosts: &[(&'static str, SocketAddr)]) -> (Confinement, Arc<Table>) {
    let gate = Arc::new(Table { hosts: hosts.to_vec(), asked: Mutex::default() });
    let network = Some(Network { gate: gate.clone(), loopback_ports: Vec::new() });
    (Confinement { network, ..world.grant(&[], &["work"]) }, gate)
}

fn relaying(mut confinement: Confinement, ports: &[(&str, u16)]) -> Option<Confinement> {
    confinement.network.as_mut()?.loopback_ports = ports.iter().map(|(host, port)| ((*host).into(), *port)).collect();
    Some(confinement)
}

/// Answers every request with `served`, and keeps what it was sent.
struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                requests.lock().unwrap().push(request);
                _ = stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 6\r\n\r\nserved");
            }
        });
        server
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> String {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request).unwrap_or(0) > 0 {}
    let length = request.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    _ = reader.take(length.unwrap_or(0)).read_to_string(&mut request);
    request
}

/// Holds a port on which nothing listens.
fn closed_port() -> (tokio::net::TcpSocket, SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

fn through_proxy(world: &World, confinement: &Confinement, text: &str) -> String {
    world.stdout(world.probe(&["proxy", text], Some(confinement.clone())))
}

fn statuses(responses: &str) -> Vec<&str> {
    responses.split("HTTP/1.1 ").skip(1).map(|response| &response[..3]).collect()
}

fn get(target: &str) -> String {
    format!("GET {target} HTTP/1.1\r\nHost: good.test\r\n\r\n")
}

fn every_request_on_a_connection_goes_through_the_gate() {
    let (world, server) = (World::new(), Server::start());
    let (confinement, gate) = online(&world, &[("good.test", server.address), ("::1", server.address)]);
    let requests = ["http://GOOD.test/a", "http://bad.test/b", "http://[::1]:81"].map(get).concat();
    let responses = through_proxy(&world, &confinement, &requests);
    assert_eq!(statuses(&responses), ["200", "403", "200"]);
    assert!(responses.contains("bad.test is not granted") && responses.ends_with("served"), "{responses}");
    assert_eq!(*gate.asked.lock().unwrap(), ["good.test 80", "bad.test 80", "::1 81"]);
    assert_eq!(server.requests()[1], "GET / HTTP/1.1\r\nHost: [::1]:81\r\n\r\n");
}

fn a_request_reaches_the_server_as_the_gate_saw_it() {
    let (world, server) = (World::new(), Server::start());
    let (confinement, _) = online(&world, &[("good.test", server.address)]);
    let request = "POST http://good.test/a?b=c HTTP/1.1\r\nHost: bad.test\r\nContent-Length: 4\r\n\
                   Proxy-Authorization: decoy\r\nConnection: X-Hop, Content-Length\r\nX-Hop: 1\r\n\r\nbody";
    assert_eq!(statuses(&through_proxy(&world, &confinement, request)), ["200"]);
    assert_eq!(server.requests(), ["POST /a?b=c HTTP/1.1\r\nHost: good.test\r\nContent-Length: 4\r\n\r\nbody"]);
}

fn a_tunnel_opens_only_where_the_gate_allows() {
    let (world, server, (_held, closed)) = (World::new(), Server::start(), closed_port());
    let (confinement, _) = online(&world, &[("good.test", closed), ("good.test", server.address)]);
    let tunnel = |host| through_proxy(&world, &confinement, &format!("CONNECT {host}:443 HTTP/1.1\r\n\r\nraw\r\n\r\n"));
    assert_eq!(statuses(&tunnel("bad.test"))[0], "403");
    assert!(server.requests().is_empty());
    assert!(tunnel("good.test").ends_with("served"));
    assert_eq!(server.requests(), ["raw\r\n\r\n"]);
}

fn bad_requests_and_dead_servers_get_an_answer() {
    let (world, (_held, closed)) = (World::new(), closed_port());
    let (confinement, gate) = online(&world, &[("good.test", closed)]);
    let targets = ["/relative", "https://good.test/", "http://good.test@bad.test", "http://good.test:99999/"];
    for request in targets.map(get).into_iter().chain(["CONNECT good.test HTTP/1.1\r\n\r\n".into(), "\u{1}\r\n".into()])
    {
        assert_eq!(statuses(&through_proxy(&world, &confinement, &request)), ["400"], "{request}");
    }
    assert!(gate.asked.lock().unwrap().is_empty());
    assert_eq!(statuses(&through_proxy(&world, &confinement, &get("http://good.test/"))), ["502"]);
}

fn only_a_listed_loopback_port_can_be_dialled() {
    let (world, granted, other) = (World::new(), Server::start(), Server::start());
    let (confinement, gate) = online(&world, &[("localhost", granted.address)]);
    let talk = |server: &Server, host| {
        let confinement =
            relaying(confinement.clone(), &[(host, granted.address.port()), (host, granted.address.port())]);
        world.stdout(world.probe(&["talk", &server.address.to_string(), &get("/")], confinement))
    };
    assert_eq!(talk(&other, "localhost"), failure(libc::ECONNREFUSED));
    assert!(!talk(&granted, "127.0.0.1").contains("served"));
    assert!(talk(&granted, "localhost").ends_with("served"));
    assert_eq!((granted.requests().len(), other.requests().len(), gate.asked.lock().unwrap().len()), (1, 0, 2));
}

fn what_is_sent_just_before_the_exit_arrives() {
    let (world, server) = (World::new(), Server::start());
    let confinement = relaying(online(&world, &[("localhost", server.address)]).0, &[("localhost", 80)]);
    assert_eq!(world.stdout(world.probe(&["send", "127.0.0.1:80", "farewell"], confinement)), "ok");
    eventually("the server has it", || server.requests() == ["farewell"]);
}

fn other_sockets_stay_closed() {
    let world = World::new();
    let (confinement, _) = online(&world, &[]);
    calls::assert_only_stream_pairs(&world, &confinement);

    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    udp.set_nonblocking(true).unwrap();
    let send = |confinement| world.stdout(world.probe(&["udp", &udp.local_addr().unwrap().to_string()], confinement));
    send(Some(confinement));
    assert!(udp.recv(&mut [0; 8]).is_err());
    send(None);
    eventually("the trusted datagram arrives", || udp.recv(&mut [0; 8]).is_ok());
}

fn the_proxy_variables_overrule_the_callers() {
    let world = World::new();
    let env = ["HTTPS_PROXY", "no_proxy"].map(|name| (name.into(), "decoy".into())).into();
    let text = world.stdout(Program { env, ..world.program("/usr/bin/env", &[], Some(online(&world, &[]).0)) });
    assert_eq!(text.to_lowercase().matches("_proxy=http://127.0.0.1:").count(), 4, "{text}");
    assert!(text.contains("NODE_USE_ENV_PROXY=1") && !text.contains("decoy"), "{text}");
}
