//! A host for tests. It serves files from a list, and leaves every other request to the test.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::{Value, json};
use tenon_model::limits::MIB;
use tenon_model::protocol::{CallContext, Failure, Frame, FromWorker, Request, Role, Target, Thrown, ToWorker};
use tenon_model::{Code, Diagnostic};

/// Paths and their text. The first is the entry.
pub(crate) type Files<'a> = &'a [(&'a str, &'a str)];

pub(crate) struct Host {
    socket: UnixStream,
    pub(crate) context: CallContext,
    pub(crate) logs: Vec<String>,
    /// The files that the worker has asked for, in order.
    pub(crate) sources: Vec<String>,
}

/// How a job ended.
#[derive(Debug)]
pub(crate) struct Ending {
    pub(crate) result: Result<Value, Failure>,
    pub(crate) images: Vec<String>,
    pub(crate) blobs: Vec<Vec<u8>>,
    pub(crate) spent: bool,
}

/// An entry with the one tool `it`, whose body starts on line 2.
pub(crate) fn tool_source(body: &str) -> String {
    format!(
        "import {{ content, defineExtension, refuse, s }} from 'tenon'; const extension = defineExtension(); \
         extension.tool('it', {{ description: 'A test.', async run(input: any, ctx) {{\n{body}\n}} }});\n\
         export default extension;"
    )
}

/// Runs a tool's body in a worker of its own.
pub(crate) fn evaluate(body: &str) -> Ending {
    Host::with_tool(body).call(json!({}))
}

pub(crate) fn serve_on_a_thread(socket: UnixStream, memory_bytes: usize) -> std::thread::JoinHandle<()> {
    let serve = move || tenon_worker::serve(socket, memory_bytes as u64);
    std::thread::Builder::new().stack_size(8 * MIB).spawn(serve).unwrap()
}

impl Host {
    pub(crate) fn new() -> Self {
        let (socket, workers_end) = UnixStream::pair().unwrap();
        serve_on_a_thread(workers_end, 512 * MIB);
        Self::on(socket)
    }

    pub(crate) fn on(socket: UnixStream) -> Self {
        // A worker that hangs fails its test, and does not hold up the rest.
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let context = CallContext {
            session: Some("default".into()),
            workspace: "/project".into(),
            config: json!({}),
            ..CallContext::default()
        };
        Self { socket, context, logs: Vec::new(), sources: Vec::new() }
    }

    pub(crate) fn with_tool(body: &str) -> Self {
        Self::with_files(&[("src/index.ts", &tool_source(body))])
    }

    pub(crate) fn with_files(files: Files) -> Self {
        let mut host = Self::new();
        host.load(Role::Extension, files).value();
        host
    }

    pub(crate) fn build(&mut self, files: Files) -> Ending {
        self.send(ToWorker::Build { entry: files[0].0.into() });
        let files: BTreeMap<_, _> = files.iter().copied().collect();
        loop {
            let frame = self.receive();
            let FromWorker::Request { id, request } = frame.message else { return Ending::of(frame) };
            match request {
                Request::Resolve { specifier, importer, .. } => match resolve(&files, &specifier, &importer) {
                    Ok(path) => self.reply(id, json!(path), &[]),
                    Err(code) => self.refuse(id, Diagnostic::error(code, format!("no {specifier}")).help("add it")),
                },
                Request::Source { path } => {
                    self.reply(id, Value::Null, &[files[&*path].as_bytes()]);
                    self.sources.push(path);
                }
                other => panic!("a build asked for {other:?}"),
            }
        }
    }

    pub(crate) fn load(&mut self, role: Role, files: Files) -> Ending {
        let built = self.build(files);
        assert!(built.result.is_ok(), "{:#?}", built.result);
        self.send(Frame { message: ToWorker::Load { role }, blobs: built.blobs });
        self.ending()
    }

    pub(crate) fn call(&mut self, input: Value) -> Ending {
        self.start(input);
        self.ending()
    }

    /// Calls the tool `it`, and does not wait.
    pub(crate) fn start(&mut self, input: Value) {
        self.start_target(Target::Tool("it".into()), input);
    }

    pub(crate) fn start_target(&mut self, target: Target, input: Value) {
        self.send(ToWorker::Call { target, input, context: self.context.clone() });
    }

    pub(crate) fn ending(&mut self) -> Ending {
        Ending::of(self.receive())
    }

    /// The next message, which must be a request: its id, its JSON and its blobs.
    pub(crate) fn request(&mut self) -> (u64, Value, Vec<Vec<u8>>) {
        match self.receive() {
            Frame { message: FromWorker::Request { id, request }, blobs } => (id, json!(request), blobs),
            other => panic!("expected a request, got {other:#?}"),
        }
    }

    /// Checks the next request, answers it, and gives its blobs.
    #[track_caller]
    pub(crate) fn serve(&mut self, expected: Value, value: Value, blobs: &[&[u8]]) -> Vec<Vec<u8>> {
        let (id, request, sent) = self.request();
        assert_eq!(request, expected);
        self.reply(id, value, blobs);
        sent
    }

    pub(crate) fn reply(&mut self, id: u64, value: Value, blobs: &[&[u8]]) {
        let blobs = blobs.iter().map(|blob| blob.to_vec()).collect();
        self.send(Frame { message: ToWorker::Reply { id, value }, blobs });
    }

    pub(crate) fn refuse(&mut self, id: u64, problem: Diagnostic) {
        self.send(ToWorker::Refusal { id, problem });
    }

    pub(crate) fn send(&mut self, frame: impl Into<Frame<ToWorker>>) {
        self.socket.write_all(&frame.into().encode().unwrap()).unwrap();
    }

    /// The next message that is not for the log.
    pub(crate) fn receive(&mut self) -> Frame<FromWorker> {
        loop {
            let mut header = [0; 4];
            self.socket.read_exact(&mut header).unwrap();
            let mut body = vec![0; tenon_model::protocol::body_length(header).unwrap()];
            self.socket.read_exact(&mut body).unwrap();
            match Frame::decode(&body).unwrap() {
                Frame { message: FromWorker::Log { text }, .. } => self.logs.push(text),
                frame => return frame,
            }
        }
    }
}

impl Ending {
    fn of(Frame { message, blobs }: Frame<FromWorker>) -> Self {
        match message {
            FromWorker::Done { value, images, spent } => Self { result: Ok(value), images, blobs, spent },
            FromWorker::Failed { failure, spent } => Self { result: Err(failure), images: Vec::new(), blobs, spent },
            other => panic!("expected the job to end, got {other:#?}"),
        }
    }

    #[track_caller]
    pub(crate) fn value(self) -> Value {
        self.result.unwrap()
    }

    /// As JSON, since a `Failure` cannot be compared.
    #[track_caller]
    pub(crate) fn failure(self) -> Value {
        json!(self.result.unwrap_err())
    }

    #[track_caller]
    pub(crate) fn thrown(self) -> Thrown {
        match self.result {
            Err(Failure::Threw(thrown)) => thrown,
            other => panic!("expected an exception, got {other:#?}"),
        }
    }
}

/// `file:line` of the innermost frame in the package.
pub(crate) fn place(thrown: &Thrown) -> String {
    thrown.at.as_ref().map_or_else(|| "nowhere".into(), |at| format!("{}:{}", at.file, at.line))
}

/// `./name` is a file beside the importer, any other name is a package's index, and `empty` is switched off.
fn resolve(files: &BTreeMap<&str, &str>, specifier: &str, importer: &str) -> Result<Option<String>, Code> {
    let path = match specifier.strip_prefix("./") {
        Some(name) => format!("{}/{name}", importer.rsplit_once('/').unwrap().0),
        None if specifier == "empty" => return Ok(None),
        None if specifier.starts_with("node:") => return Err(Code::NodeBuiltin),
        None => format!("node_modules/{specifier}/index.js"),
    };
    if files.contains_key(&*path) { Ok(Some(path)) } else { Err(Code::Import) }
}
