//! `secrets`: code holds a stand-in, and the host swaps the value in on the way to the secret's own hosts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tenon_model::{Code, Diagnostic, Endpoint, Grant};
use tenon_package::{Home, SecretStore};
use url::Url;

use super::redactor::Redactor;
use crate::Settings;
use crate::call::Scope;
use crate::member::Member;
use crate::worker::Answer;

/// The secrets that any extension of a roster names.
pub(crate) struct Vault {
    /// Each name, with its value in the environment.
    declared: BTreeMap<String, Option<String>>,
    /// A test's host has none: it must not see the user's secrets.
    store: Option<SecretStore>,
    seen: Mutex<Option<Seen>>,
}

/// Every value that a secret has had, with its name.
struct Seen {
    values: BTreeSet<(String, String)>,
    redactor: Arc<Redactor>,
}

const STAND_IN: (&str, &str) = ("{{secret:", "}}");

impl Vault {
    pub(crate) fn new(settings: &Settings, home: &Home, members: &[Member]) -> Self {
        let declared = members.iter().flat_map(|member| member.grants.requested()).filter_map(|grant| match grant {
            Grant::Secret(name) => Some((name.clone(), settings.environment.get(name).map(|it| it.trim().to_owned()))),
            _ => None,
        });
        let store = settings.stand_ins.is_none().then(|| SecretStore::new(home));
        Self { declared: declared.collect(), store, seen: Mutex::default() }
    }

    pub(crate) fn redactor(&self) -> Arc<Redactor> {
        self.seen.lock().get_or_insert_with(|| self.survey()).redactor.clone()
    }

    pub(super) fn is_secret(&self, name: &str) -> bool {
        self.declared.contains_key(name)
    }

    /// Read anew each time, so that `tenon secret set` reaches a running host.
    pub(super) fn value(&self, name: &str) -> Result<String, Diagnostic> {
        let value = self.stored(name)?.or_else(|| self.declared.get(name)?.clone()).filter(|value| !value.is_empty());
        let value = value.ok_or_else(|| {
            let help = match self.store {
                Some(_) => format!("run `tenon secret set {name}`, or set it in Tenon's environment"),
                None => format!("give it one, as in memoryHost({{ env: {{ {name}: \"test-value\" }} }})"),
            };
            Diagnostic::error(Code::Secret, format!("the secret {name} has no value")).help(help)
        })?;
        let mut seen = self.seen.lock();
        let seen = seen.get_or_insert_with(|| self.survey());
        if seen.values.insert((name.to_owned(), value.clone())) {
            seen.redactor = Arc::new(Redactor::new(&seen.values));
        }
        Ok(value)
    }

    fn stored(&self, name: &str) -> Result<Option<String>, Diagnostic> {
        self.store.as_ref().map_or(Ok(None), |store| store.get(name))
    }

    fn survey(&self) -> Seen {
        let values = self.declared.iter().flat_map(|(name, ambient)| {
            [self.stored(name).ok().flatten(), ambient.clone()].into_iter().flatten().map(|value| (name.clone(), value))
        });
        let values = values.filter(|(_, value)| !value.is_empty()).collect();
        Seen { redactor: Arc::new(Redactor::new(&values)), values }
    }
}

impl Scope<'_> {
    pub(crate) fn secret(&self, name: String) -> Result<Answer, Diagnostic> {
        self.member.grants.require(&Grant::Secret(name.clone()))?;
        Ok(Answer::json(format!("{}{name}{}", STAND_IN.0, STAND_IN.1)))
    }

    /// Puts secrets in place of their stand-ins, if each of them may go to `url`.
    pub(super) fn reveal(&self, header: &str, url: &Url, endpoint: &Endpoint) -> Result<String, Diagnostic> {
        let (mut revealed, mut rest) = (String::new(), header);
        while let Some((before, after)) = rest.split_once(STAND_IN.0)
            && let Some((name, after)) = after.split_once(STAND_IN.1)
        {
            revealed.extend([before, &self.secret_for(name, url, endpoint)?]);
            rest = after;
        }
        Ok(revealed + rest)
    }

    /// The value of a secret, if it may go to `url`.
    pub(super) fn secret_for(&self, name: &str, url: &Url, endpoint: &Endpoint) -> Result<String, Diagnostic> {
        self.member.grants.require(&Grant::Secret(name.to_owned()))?;
        let refuse = |why: String| Diagnostic::error(Code::NotGranted, format!("the grant `secret:{name}` {why}"));
        if !self.member.grants.secret_hosts(name).iter().any(|host| host.covers(endpoint)) {
            let help = format!("if that host is to receive it, list it under [capabilities], in secrets.{name}");
            return Err(refuse(format!("is not for {endpoint}")).help(help));
        }
        if url.scheme() != "https" && !endpoint.is_loopback() {
            return Err(refuse("is for HTTPS or loopback only".to_owned()).help("use an https:// URL"));
        }
        self.roster.vault.value(name)
    }
}
