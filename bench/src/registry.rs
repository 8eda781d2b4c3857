//! A registry of many packages, beside one a tenth its size, and reads while its gates are busy.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::report::{Row, Target, count, warm_median};
use crate::subject::Process;
use crate::{Options, Result, Subject, expect};

const ECHO: &str = include_str!("../extensions/echo.ts");
const INDEX: &str = "v1/index/bench/echo.jsonl";
/// An answer within this many seconds feels immediate.
const INTERACTIVE: f64 = 0.1;
/// The aim is no growth, with room for the difference between two runs.
const LEVEL: Target = Target::Within(1.2);
const PATIENCE: Duration = Duration::from_secs(60);
const NONE: &[&str] = &[];

struct Registry {
    _server: Process,
    subject: Subject,
    address: SocketAddr,
    token: String,
    size: usize,
}

pub(crate) fn measure(options: &Options) -> Result<Vec<Row>> {
    let sizes = [options.size(1000, 10), options.size(10_000, 100)];
    let registries = [Registry::start(options, sizes[0])?, Registry::start(options, sizes[1])?];
    let mut times: [[Vec<Duration>; 3]; 2] = Default::default();
    for round in 1..=options.size(30, 3) {
        for (registry, times) in registries.iter().zip(&mut times) {
            times.iter_mut().zip(registry.round(&format!("1.0.{round}"))?).for_each(|(all, one)| all.push(one));
        }
    }
    let ([few, many], [small, large]) = (times.map(|all| all.map(|times| warm_median(&times))), sizes.map(count));
    let (idle, busy) = registries[1].reads(options.size(1000, 20))?;
    Ok(vec![
        Row::time(format!("`publish` to a registry of {large} packages, beside {small}"), many[0], few[0], LEVEL),
        Row::time(format!("`add` from a registry of {large} packages, beside {small}"), many[1], few[1], LEVEL),
        Row::time(format!("`search` in {large} packages, beside {small}"), many[2], few[2], Target::None),
        Row::time("The same, beside a tenth of a second", many[2], INTERACTIVE, Target::Within(1.0)),
        Row::time("Reading an index while every gate spins, beside an idle server", busy, idle, Target::None),
    ])
}

impl Registry {
    /// One package is published, and the others are copies of its index, which is all that a server reads of them.
    fn start(options: &Options, size: usize) -> Result<Self> {
        let subject = Subject::new(options)?;
        let token = printed(&subject, &mut subject.command(&["registry", "token", "../store", "bench"], NONE))?;
        write_package(&subject, "echo", "1.0.0", "expect(1).toBe(1)")?;
        printed(&subject, &mut subject.command(&["publish", "../echo", "--registry", "../store"], NONE))?;
        let line = fs::read_to_string(subject.path("store").join(INDEX))?;
        for number in 1..size {
            let publisher = subject.path(&format!("store/v1/index/team-{}", number / 10));
            fs::create_dir_all(&publisher)?;
            fs::write(publisher.join(format!("package-{number}.jsonl")), &line)?;
        }
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let serve = ["registry", "serve", "../store", "--listen", &address.to_string(), "--gates", "2"];
        let server = subject.start(&mut subject.command(&serve, NONE))?;
        wait_until(|| get(address, "v1/health").is_ok()).map_err(|_| server.problem("does not serve"))?;
        Ok(Self {
            _server: server,
            subject,
            address,
            token: token["token"].as_str().unwrap_or_default().to_owned(),
            size,
        })
    }

    /// Publishes a version, adds it from a home that has never seen it, and searches for words that every package has.
    fn round(&self, version: &str) -> Result<[Duration; 3]> {
        write_package(&self.subject, "echo", version, "expect(1).toBe(1)")?;
        let timed = |command: &mut Command, pointer: &str, expected: Value| -> Result<Duration> {
            let start = Instant::now();
            let answer = printed(&self.subject, command)?;
            let taken = start.elapsed();
            expect(pointer, answer.pointer(pointer), Some(&expected)).map(|()| taken)
        };
        let home = self.subject.path(&format!("home-{version}"));
        Ok([
            timed(&mut self.command(&["publish", "../echo"]), "/passed", 1.into())?,
            timed(self.command(&["add", "bench.echo@1"]).env("TENON_HOME", home), "/changes/0/to", version.into())?,
            timed(&mut self.command(&["search", "benchmark", "echo"]), "/total", self.size.into())?,
        ])
    }

    /// The median with no gate at work, and then with a test spinning in each.
    fn reads(&self, number: usize) -> Result<(f64, f64)> {
        let expected = fs::read_to_string(self.subject.path("store").join(INDEX))?;
        let read = |_| {
            let start = Instant::now();
            let (answer, taken) = (get(self.address, INDEX)?, start.elapsed());
            expect("the index came whole", answer.ends_with(&expected), true).map(|()| taken)
        };
        let idle = (0..number).map(read).collect::<Result<Vec<_>>>()?;
        let mut spinners = Vec::new();
        for name in ["one", "two"] {
            write_package(&self.subject, name, "1.0.0", "{ for (;;) {} }")?;
            spinners.push(self.subject.start(&mut self.command(&["publish", &format!("../{name}")]))?);
        }
        wait_until(|| self.subject.path("home/cache/scratch").read_dir().is_ok_and(|gates| gates.count() == 2))?;
        // Until then they are loading the package.
        std::thread::sleep(Duration::from_secs(1));
        let busy = (0..number).map(read).collect::<Result<Vec<_>>>()?;
        spinners.iter_mut().try_for_each(|it| expect("a spinning publish's end", it.child.try_wait()?, None))?;
        Ok((warm_median(&idle), warm_median(&busy)))
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = self.subject.command(words, NONE);
        command.env("TENON_REGISTRY", format!("http://{}", self.address)).env("TENON_TOKEN", &self.token);
        command
    }
}

fn write_package(subject: &Subject, name: &str, version: &str, test: &str) -> Result<()> {
    let folder = subject.extension(name, ECHO)?;
    let manifest = folder.join("extension.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)?.replace("1.0.0", version))?;
    fs::create_dir_all(folder.join("tests"))?;
    let imports = "import { expect, test } from \"tenon/test\";";
    Ok(fs::write(folder.join("tests/smoke.test.ts"), format!("{imports}\ntest(\"runs\", () => {test});\n"))?)
}

/// With nothing on `PATH`, so that no `tsc` is timed.
fn printed(subject: &Subject, command: &mut Command) -> Result<Value> {
    let mut process = subject.start(command.arg("--json").env("PATH", ""))?;
    let answer: Value =
        serde_json::from_reader(std::io::BufReader::new(process.child.stdout.take().ok_or("no stdout")?))?;
    process.finish().map_err(|problem| format!("{problem}{answer}"))?;
    Ok(answer)
}

fn get(address: SocketAddr, path: &str) -> Result<String> {
    let (mut stream, mut answer) = (TcpStream::connect(address)?, String::new());
    stream.write_all(format!("GET /{path} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    expect("the status", answer.get(..12), Some("HTTP/1.1 200")).map(|()| answer)
}

fn wait_until(holds: impl Fn() -> bool) -> Result<()> {
    let start = Instant::now();
    while !holds() {
        expect("the wait was over in time", start.elapsed() < PATIENCE, true)?;
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}
