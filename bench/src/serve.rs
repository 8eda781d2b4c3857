//! The service on PostgreSQL: commands beside pgbench, and the memory of idle sessions.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::report::{Row, Target, count, median};
use crate::subject::Process;
use crate::{Options, Result, Subject, expect, memory};

const COUNTER: &str = include_str!("../extensions/counter.ts");
const STATEMENTS: &str = include_str!("../peer/command.sql");
/// The settings of the store's own connections.
const SETTINGS: &str = "-c search_path=tenon -c plan_cache_mode=force_generic_plan -c jit=off -c enable_seqscan=off";
const TENANTS: usize = 4;
const BUDGET: f64 = 256.0 * 1024.0 * 1024.0;

struct Service {
    subject: Subject,
    database: String,
    node: Process,
    address: String,
    tokens: Vec<String>,
}

struct Connection {
    stream: BufReader<TcpStream>,
    token: String,
}

pub(crate) fn measure(options: &Options) -> Result<Vec<Row>> {
    let database =
        std::env::var("TENON_TEST_DATABASE").map_err(|_| "it needs the database that scripts/bench starts")?;
    let service = Service::start(options, format!("{database}?sslmode=disable"))?;
    let (mut totals, mut rows) = (vec![0; TENANTS], Vec::new());
    let idle = service.idle_sessions(options.size(1000, 20))?;
    for clients in [1, TENANTS] {
        let (mut tenon, mut peer, seconds) = (Vec::new(), Vec::new(), options.size(3, 1));
        for _ in 0..options.size(5, 1) {
            tenon.push(service.commands(&mut totals[..clients], seconds)?);
            peer.push(service.pgbench(clients, seconds)?);
        }
        // Half of pgbench's rate is twice its time.
        let measure = format!("A command over HTTP and PostgreSQL, {clients} at a time, beside pgbench");
        rows.push(Row::time(measure, median(&tenon), median(&peer), Target::Within(2.0)));
    }
    rows.push(idle);
    Ok(rows)
}

impl Service {
    fn start(options: &Options, database: String) -> Result<Self> {
        let subject = Subject::new(options)?;
        let (folder, none): (_, &[&str]) = (subject.extension("counter", COUNTER)?, &[]);
        let tenon = |words: &[&str]| {
            let mut command = subject.command(words, none);
            command.env("TENON_DATABASE", &database);
            command
        };
        output(tenon(&["add"]).arg(folder))?;
        let token = |number| output(&mut tenon(&["serve", "token", &format!("t{number}")]));
        let tokens = (0..TENANTS).map(token).collect::<Result<_>>()?;
        let mut node = subject.start(&mut tenon(&["serve", "--listen", "0", "--tenant-rate", "1000000"]))?;
        let address = node.await_line("listening on http://")?;
        Ok(Self { subject, database, node, address, tokens })
    }

    /// The time for one command, from the rate of all clients together. Each is a tenant of its own.
    fn commands(&self, totals: &mut [u64], seconds: usize) -> Result<Duration> {
        let (before, start) = (totals.iter().sum::<u64>(), Instant::now());
        let keep_adding = |tenant: usize, total: &mut u64| -> Result<()> {
            let mut connection = self.connect(tenant)?;
            while start.elapsed().as_secs() < seconds as u64 {
                *total += 1;
                let answer = connection.post("/v1/sessions/s/commands/bench.counter/add")?;
                expect("the total", answer, json!({ "value": total }))?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let clients = totals.iter_mut().enumerate();
            let run = |(tenant, total)| scope.spawn(move || keep_adding(tenant, total).map_err(|it| it.to_string()));
            clients
                .map(run)
                .collect::<Vec<_>>()
                .into_iter()
                .try_for_each(|it| it.join().map_err(|_| "a client panicked")?)
        })?;
        Ok(start.elapsed() / u32::try_from(totals.iter().sum::<u64>() - before)?)
    }

    fn pgbench(&self, clients: usize, seconds: usize) -> Result<Duration> {
        let (script, mut running) = (self.subject.path("command.sql"), Vec::new());
        std::fs::write(&script, STATEMENTS)?;
        let mut commands = Vec::new();
        for space in (0..clients).map(|tenant| format!("tenants/t{tenant}")) {
            let find = format!(
                "SELECT 'number=' || number, 'shelf=' || shelf FROM tenon.states JOIN tenon.rows USING (shelf)
                 WHERE space = '{space}' AND extension = 'bench.counter' AND collection = 'counts' AND head = '\\x026e'"
            );
            let found = output(Command::new("psql").args(["-XAt", "-c", &find, &self.database]))?;
            let (number, shelf) = found.split_once('|').ok_or("the row that pgbench is to use is not there")?;
            let mut pgbench = Command::new("pgbench");
            pgbench
                .env("PGOPTIONS", SETTINGS)
                .args(["-n", "-M", "prepared", "-T", &seconds.to_string(), "-f"])
                .arg(&script);
            for variable in [number, shelf, &format!("space={space}"), "extension=bench.counter"] {
                pgbench.args(["-D", variable]);
            }
            pgbench.arg(&self.database);
            commands.push(pgbench);
        }
        for command in &mut commands {
            running.push(self.subject.start(command)?);
        }
        let mut rate = 0.0;
        for mut process in running {
            let report = std::io::read_to_string(process.child.stdout.take().ok_or("no stdout")?)?;
            process.finish()?;
            let tps = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next());
            rate += tps.ok_or("pgbench gave no rate")?.parse::<f64>()?;
        }
        Ok(Duration::from_secs_f64(rate.recip()))
    }

    fn idle_sessions(&self, sessions: usize) -> Result<Row> {
        let mut streams = Vec::new();
        for session in 0..sessions {
            let mut connection = self.connect(session % TENANTS)?;
            connection.begin(&format!("GET /v1/sessions/idle{session}/events"))?;
            // The last of the events that a stream starts with.
            let mut lines = (&mut connection.stream).lines().map_while(std::io::Result::ok);
            lines.find(|line| line == "event: questions").ok_or("a stream ended")?;
            streams.push(connection);
        }
        let (held, measure) = memory::held(self.node.child.id())?;
        let measure = format!("Memory ({measure}) of a node with {} open streams, beside its budget", count(sessions));
        Ok(Row::memory(measure, held, BUDGET, Target::Within(1.0)))
    }

    fn connect(&self, tenant: usize) -> Result<Connection> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        Ok(Connection { stream: BufReader::new(stream), token: self.tokens[tenant].clone() })
    }
}

impl Connection {
    /// Gives the length of the body, which is yet to be read.
    fn begin(&mut self, target: &str) -> Result<usize> {
        let head = format!("{target} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {}\r\n\r\n", self.token);
        self.stream.get_mut().write_all(head.as_bytes())?;
        let lines = (&mut self.stream).lines().map_while(std::io::Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        expect("the status", head.first().map(String::as_str), Some("HTTP/1.1 200 OK"))?;
        Ok(head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0))
    }

    fn post(&mut self, path: &str) -> Result<Value> {
        let mut body = vec![0; self.begin(&format!("POST {path}"))?];
        self.stream.read_exact(&mut body)?;
        Ok(serde_json::from_slice(&body)?)
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output =
        command.output().map_err(|error| format!("{} did not start: {error}", command.get_program().display()))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
