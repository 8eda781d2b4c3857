//! One extension in a roster: its grants, its configuration, its schemas and its workers.

use std::sync::Arc;

use serde_json::{Value, json};
use tenon_model::protocol::Checked;
use tenon_model::{Code, Diagnostic, Grants};

use crate::capability::Clients;
use crate::schema::Schema;
use crate::worker::Pool;
use crate::{Approved, Extension, Runtime};

pub(crate) struct Member {
    pub(crate) extension: Extension,
    pub(crate) grants: Arc<Grants>,
    /// Valid, with its defaults filled in.
    pub(crate) config: Value,
    /// One for each tool of the contract, in its order.
    pub(crate) tools: Vec<Signature>,
    pub(crate) pool: Pool,
    pub(crate) clients: Clients,
}

pub(crate) struct Signature {
    pub(crate) input: Schema,
    pub(crate) output: Option<Schema>,
}

impl Member {
    pub(crate) fn new(Approved { extension, grants, config }: Approved, runtime: &Runtime) -> Result<Self, Diagnostic> {
        let config = if config.is_null() { json!({}) } else { config };
        let config = match &extension.contract().config {
            Some(schema) => Schema::new(schema.clone()).admit(Checked::Config, config),
            None if config == json!({}) => Ok(config),
            None => Err(Diagnostic::error(Code::Config, "it takes no config").help("leave the config out")),
        };
        let config =
            config.map_err(|it| Diagnostic { message: format!("{}: {}", extension.id(), it.message), ..it })?;
        let tools = extension.contract().tools.iter().map(|tool| Signature::new(&tool.input, &tool.output)).collect();
        let pool = Pool::new(runtime.limits.worker_idle);
        Ok(Self { extension, grants: Arc::new(grants), config, tools, pool, clients: Clients::default() })
    }
}

impl Signature {
    fn new(input: &Value, output: &Option<Value>) -> Self {
        Self { input: Schema::new(input.clone()), output: output.clone().map(Schema::new) }
    }
}
