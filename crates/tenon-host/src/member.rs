//! One extension in a roster: its grants, its configuration, its schemas and its workers.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::Value;
use tenon_model::protocol::Checked;
use tenon_model::{Diagnostic, Digest, Grant, Grants, Guidance, Tool};
use tenon_package::Log;
use tenon_store::State;

use crate::capability::Clients;
use crate::hooks::Handler;
use crate::schema::Schema;
use crate::servers::Link;
use crate::worker::Pool;
use crate::{Approved, Extension, Runtime};

pub(crate) struct Member {
    /// Its place in the roster.
    pub(crate) place: usize,
    pub(crate) approved: Approved,
    pub(crate) extension: Extension,
    pub(crate) grants: Arc<Grants>,
    /// Valid, with its defaults filled in.
    pub(crate) config: Value,
    /// Its tools as others see them, if it has a prefix.
    prefixed_tools: Vec<Tool>,
    /// Likewise, if anything in it names what has a prefix.
    pub(crate) prefixed_guidance: Option<Guidance>,
    pub(crate) log: Mutex<Option<Log>>,
    /// One for each tool of the contract, in its order.
    pub(crate) tools: Vec<Signature>,
    /// Likewise for each command.
    pub(crate) commands: Vec<Signature>,
    pub(crate) collections: BTreeMap<String, Schema>,
    pub(crate) projection: Option<Schema>,
    /// Whether it has anything that is stored. Without, no call of it touches the store.
    pub(crate) has_state: bool,
    pub(crate) state: OnceLock<State>,
    pub(crate) revision: OnceLock<Digest>,
    /// Whether it has deferred a command in this process.
    pub(crate) has_deferred: AtomicBool,
    /// Held while this process does its later work, so that the last pass waits for one that is under way.
    pub(crate) reconciling: tokio::sync::Mutex<()>,
    pub(crate) handlers: Vec<Handler>,
    pub(crate) links: Vec<Link>,
    pub(crate) pool: Pool,
    pub(crate) clients: Clients,
}

pub(crate) struct Signature {
    pub(crate) input: Schema,
    pub(crate) output: Option<Schema>,
}

impl Member {
    pub(crate) fn new(place: usize, approved: Approved, runtime: &Runtime) -> Result<Self, Diagnostic> {
        let (extension, grants) = (approved.extension.clone(), approved.grants.clone());
        let contract = extension.contract();
        let prefixed = |tool: &Tool| approved.shown(tool);
        let is_stored = |grant: &Grant| {
            matches!(
                grant,
                Grant::State | Grant::UserState | Grant::Timers | Grant::Attention | Grant::Send | Grant::Settled
            )
        };
        let collections = contract.state.iter().flat_map(|state| &state.collections);
        Ok(Self {
            place,
            config: approved.admit().map_err(|problem| problem.within(extension.id()))?,
            prefixed_tools: contract.tools.iter().filter(|_| !approved.prefix.is_empty()).map(prefixed).collect(),
            prefixed_guidance: None,
            log: Mutex::default(),
            tools: contract.tools.iter().map(|it| Signature::new(&it.input, &it.output)).collect(),
            commands: contract.commands.iter().map(|it| Signature::new(&it.input, &it.output)).collect(),
            collections: collections.map(|(name, shape)| (name.clone(), Schema::new(shape.row.clone()))).collect(),
            projection: contract.projection.clone().map(Schema::new),
            has_state: grants.requested().any(is_stored)
                || !contract.conditional_tools.is_empty()
                || contract.projection.is_some()
                || !contract.views.is_empty()
                || contract.commands.iter().any(|command| command.transacts),
            state: OnceLock::new(),
            revision: OnceLock::new(),
            has_deferred: AtomicBool::new(false),
            reconciling: tokio::sync::Mutex::default(),
            handlers: Handler::all(&extension, &grants),
            links: Link::all(&approved),
            pool: Pool::new(runtime.limits.worker_idle),
            clients: Clients::default(),
            grants: Arc::new(grants),
            extension,
            approved,
        })
    }

    pub(crate) fn guidance(&self) -> Option<&Guidance> {
        self.prefixed_guidance.as_ref().or(self.approved.offered_guidance())
    }

    /// The tools that it offers as others see them, each with its place in the contract.
    pub(crate) fn offered_tools(&self) -> impl Iterator<Item = (usize, &Tool)> {
        self.approved.offered_tools().map(|(index, _)| (index, self.shown_tool(index)))
    }

    pub(crate) fn shown_tool(&self, index: usize) -> &Tool {
        self.prefixed_tools.get(index).unwrap_or(&self.extension.contract().tools[index])
    }
}

impl Signature {
    pub(crate) fn new(input: &Value, output: &Option<Value>) -> Self {
        Self { input: Schema::new(input.clone()), output: output.clone().map(Schema::new) }
    }

    pub(crate) fn check_output(&self, value: &Value) -> Result<(), Diagnostic> {
        self.output.as_ref().map_or(Ok(()), |schema| schema.check(Checked::Output, value))
    }
}
