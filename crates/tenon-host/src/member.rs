//! One extension in a roster: its grants, its configuration, its schemas and its workers.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tenon_model::protocol::Checked;
use tenon_model::{Code, Diagnostic, Digest, Grant, Grants, Guidance, Tool};
use tenon_store::State;

use crate::capability::Clients;
use crate::hooks::Handler;
use crate::schema::Schema;
use crate::worker::Pool;
use crate::{Approved, Extension, Runtime};

pub(crate) struct Member {
    /// Its place in the roster.
    pub(crate) place: usize,
    pub(crate) extension: Extension,
    pub(crate) grants: Arc<Grants>,
    /// Valid, with its defaults filled in.
    pub(crate) config: Value,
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
    /// Held while this process does its later work, so that the last pass waits for one that is under way.
    pub(crate) reconciling: tokio::sync::Mutex<()>,
    pub(crate) handlers: Vec<Handler>,
    pub(crate) pool: Pool,
    pub(crate) clients: Clients,
}

pub(crate) struct Signature {
    pub(crate) input: Schema,
    pub(crate) output: Option<Schema>,
}

impl Member {
    pub(crate) fn new(place: usize, approved: Approved, runtime: &Runtime) -> Result<Self, Diagnostic> {
        let Approved { extension, grants, config } = approved;
        let contract = extension.contract();
        let config = if config.is_null() { json!({}) } else { config };
        let config = match &contract.config {
            Some(schema) => Schema::new(schema.clone()).admit(Checked::Config, config),
            None if config == json!({}) => Ok(config),
            None => Err(Diagnostic::error(Code::Config, "it takes no config").help("leave the config out")),
        };
        let is_stored = |grant: &Grant| {
            matches!(
                grant,
                Grant::State | Grant::UserState | Grant::Timers | Grant::Attention | Grant::Send | Grant::Settled
            )
        };
        let collections = contract.state.iter().flat_map(|state| &state.collections);
        Ok(Self {
            place,
            config: config.map_err(|problem| problem.within(extension.id()))?,
            tools: contract.tools.iter().map(|it| Signature::new(&it.input, &it.output)).collect(),
            commands: contract.commands.iter().map(|it| Signature::new(&it.input, &it.output)).collect(),
            collections: collections.map(|(name, shape)| (name.clone(), Schema::new(shape.row.clone()))).collect(),
            projection: contract.projection.clone().map(Schema::new),
            has_state: grants.requested().any(is_stored)
                || !contract.conditional_tools.is_empty()
                || contract.projection.is_some()
                || contract.commands.iter().any(|command| command.transacts),
            state: OnceLock::new(),
            revision: OnceLock::new(),
            reconciling: tokio::sync::Mutex::default(),
            handlers: Handler::all(&extension, &grants),
            pool: Pool::new(runtime.limits.worker_idle),
            clients: Clients::default(),
            grants: Arc::new(grants),
            extension,
        })
    }

    pub(crate) fn guidance(&self) -> Option<&Guidance> {
        self.grants.allows(&Grant::Prompt).then(|| &self.extension.package().guidance)
    }

    /// The tools that it offers, each with its place in the contract.
    pub(crate) fn offered_tools(&self) -> impl Iterator<Item = (usize, &Tool)> {
        let (contract, has_tools) = (self.extension.contract(), self.grants.allows(&Grant::Tools));
        let is_granted = |tool: &Tool| {
            (contract.command_behind(&tool.name).is_none() || self.grants.allows(&Grant::Commands))
                && (!contract.file_tools.contains(&tool.name) || self.grants.allows(&Grant::Files))
        };
        contract.tools.iter().enumerate().filter(move |(_, tool)| has_tools && is_granted(tool))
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
