//! The model behind an agent: a provider's own, or one that an extension supplies.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tenon_host::{Caller, Host};
use tenon_model::{Code, Diagnostic, Reply};

use crate::provider::{self, Provider, Request, Streamed};

/// What an agent asks.
#[derive(Clone)]
pub struct Model(Source);

#[derive(Clone)]
enum Source {
    Provider(Arc<dyn Provider>),
    /// `PROVIDER/MODEL`.
    Extension(String),
}

/// An extension's provider does not say how much its models take.
const USUAL_CONTEXT_TOKENS: u64 = 128_000;

impl Model {
    /// A model of your own, or a scripted one.
    pub fn new(provider: Arc<dyn Provider>) -> Self {
        Self(Source::Provider(provider))
    }

    /// Finds `PROVIDER/MODEL`. No extension can take the name of a built-in provider.
    pub fn named(name: &str, host: &Host, environment: &BTreeMap<String, String>) -> Result<Self, Diagnostic> {
        let (prefix, model) = name.split_once('/').unwrap_or((name, ""));
        match host.provided_models(prefix).filter(|_| !provider::BUILT_IN.contains(&prefix)) {
            Some(models) if models.iter().any(|known| known == model) => Ok(Self(Source::Extension(name.to_owned()))),
            Some(models) => {
                Err(Diagnostic::error(Code::Model, format!("the provider {prefix} has no model {model:?}"))
                    .help(format!("its models are {}", models.join(", "))))
            }
            None => provider::connect(name, environment).map(Self::new),
        }
    }

    /// `PROVIDER/MODEL`.
    pub fn name(&self) -> &str {
        match &self.0 {
            Source::Provider(provider) => provider.name(),
            Source::Extension(name) => name,
        }
    }

    pub(crate) fn context_tokens(&self) -> u64 {
        if let Source::Provider(provider) = &self.0 { provider.context_tokens() } else { USUAL_CONTEXT_TOKENS }
    }

    pub(crate) async fn complete(
        &self,
        request: Request<'_>,
        host: &Host,
        caller: &Caller,
        listener: &(dyn Fn(Streamed<'_>) + Sync),
    ) -> Result<Reply, Diagnostic> {
        let name = match &self.0 {
            Source::Provider(provider) => return caller.unless_cancelled(provider.complete(request, listener)).await?,
            Source::Extension(name) => name,
        };
        let (provider, model) = name.split_once('/').unwrap_or_default();
        let tools =
            request.tools.iter().map(|it| json!({ "name": it.name, "description": it.description, "input": it.input }));
        let messages = host.show_messages(request.messages);
        let request = json!({ "model": model, "system": request.system, "messages": messages, "tools": tools.collect::<Value>() });
        let reply = host.ask_provider(provider, request, caller).await?;
        listener(Streamed::Text(&reply.text));
        Ok(reply)
    }
}
