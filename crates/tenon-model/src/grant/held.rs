//! All the rights of one extension, and the one check that every operation passes.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::str::FromStr;

use super::endpoint::is_public;
use super::{Endpoint, Grant};
use crate::{Code, Diagnostic, HookName};

/// What was requested, less what is withheld.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grants {
    requested: BTreeSet<Grant>,
    secret_hosts: BTreeMap<String, Vec<Endpoint>>,
    denials: Vec<Denial>,
    /// The terms that an edit has added since the approval.
    unapproved: Vec<String>,
    /// Tenon has read them out of a package whose format cannot ask for any.
    are_proposed: bool,
}

/// Withholds all grants of a kind (`net`), one grant, or a part of one (`read:private` under `read:.`).
#[derive(Clone, Debug, PartialEq)]
pub enum Denial {
    Kind(&'static str),
    Grant(Grant),
}

impl Grants {
    /// None yet, for a package whose format cannot ask for any.
    pub fn proposed() -> Self {
        Self { are_proposed: true, ..Self::default() }
    }

    pub fn are_proposed(&self) -> bool {
        self.are_proposed
    }

    pub fn request(&mut self, grant: Grant) {
        self.requested.insert(grant);
    }

    pub fn request_secret(&mut self, name: String, hosts: Vec<Endpoint>) {
        self.requested.insert(Grant::Secret(name.clone()));
        self.secret_hosts.insert(name, hosts);
    }

    pub fn deny(&mut self, denial: Denial) {
        self.denials.push(denial);
    }

    /// Whether it judges tool calls.
    pub fn is_guard(&self) -> bool {
        self.allows(&Grant::Hook(HookName::Policy))
    }

    /// Withholds every contribution but its judging, and keeps the rights that it judges with.
    pub fn withhold_all_but_judging(&mut self) {
        let kinds = ["tools", "commands", "projection", "prompt", "timers", "settled", "files", "provider"];
        let hooks = HookName::ALL.into_iter().filter(|hook| *hook != HookName::Policy);
        self.denials.extend(kinds.map(Denial::Kind).into_iter().chain(hooks.map(|it| Denial::Grant(Grant::Hook(it)))));
    }

    /// Cuts it down to what the `approved` terms allow. Of a grant that has been widened, the approved part stays.
    pub fn keep_within(&mut self, approved: &BTreeSet<String>) {
        let (before, granted) = (self.terms(), Self::among(approved));
        let is_covered = |grant: &Grant| granted.iter().any(|it| it.covers(grant));
        let added: Vec<Grant> = self.held().filter(|grant| !is_covered(grant)).cloned().collect();
        self.requested.retain(|grant| !added.contains(grant));
        for ours in &added {
            self.requested.extend(granted.iter().filter_map(|theirs| shared_part(ours, theirs)));
        }
        for (name, hosts) in &mut self.secret_hosts {
            hosts.retain(|host| approved.contains(&format!("secret:{name}@{host}")));
        }
        let after = self.terms();
        self.unapproved = before.into_iter().filter(|term| !term.starts_with('-') && !after.contains(term)).collect();
    }

    /// The terms that [`Self::keep_within`] took away.
    pub fn unapproved(&self) -> &[String] {
        &self.unapproved
    }

    /// The grants that these terms name.
    pub fn among<'a>(terms: impl IntoIterator<Item = &'a String>) -> Vec<Grant> {
        terms.into_iter().filter_map(|term| term.parse().ok()).collect()
    }

    pub fn needs_trust(&self) -> bool {
        self.held().any(Grant::needs_trust)
    }

    /// Withholds the grants that need trust, and gives a warning for each that was requested.
    pub fn withhold_trust(&mut self) -> Vec<Diagnostic> {
        let withheld: Vec<Grant> = self.held().filter(|grant| grant.needs_trust()).cloned().collect();
        self.denials.extend(withheld.iter().cloned().map(Denial::Grant));
        let warning = |grant: &Grant| {
            Diagnostic::warning(
                Code::NotTrusted,
                format!("`{grant}` is withheld, since confinement cannot make it safe"),
            )
            .help("if you have read the code and trust it, pass --trust")
        };
        withheld.iter().map(warning).collect()
    }

    pub fn requested(&self) -> impl Iterator<Item = &Grant> {
        self.requested.iter()
    }

    /// The grants of which at least a part is held.
    pub fn held(&self) -> impl Iterator<Item = &Grant> {
        self.requested().filter(|grant| !self.is_denied(grant))
    }

    pub fn denials(&self) -> &[Denial] {
        &self.denials
    }

    /// A warning for each denial that takes nothing away, as one that is mistyped would not.
    pub fn idle_denials(&self) -> Vec<Diagnostic> {
        let takes_something = |denial: &Denial| {
            let alone = Self { denials: vec![denial.clone()], ..self.clone() };
            alone.terms() != Self { denials: Vec::new(), ..self.clone() }.terms()
        };
        let warning = |denial: &Denial| {
            let term = match denial {
                Denial::Kind(kind) => (*kind).to_owned(),
                Denial::Grant(grant) => grant.to_string(),
            };
            let requested: Vec<String> = self.requested().map(Grant::to_string).collect();
            Diagnostic::warning(Code::Capability, format!("denying `{term}` withholds nothing that it asks for"))
                .help(format!("it asks for: {}", requested.join(", ")))
        };
        self.denials.iter().filter(|denial| !takes_something(denial)).map(warning).collect()
    }

    /// The hosts that may receive a secret.
    pub fn secret_hosts(&self, name: &str) -> &[Endpoint] {
        self.secret_hosts.get(name).map_or(&[], Vec::as_slice)
    }

    /// One line for each thing that a person approves. A secret has one for each of its hosts, and each part that is
    /// cut out of a grant has one that starts with `-`.
    pub fn terms(&self) -> BTreeSet<String> {
        let secrets = self
            .secret_hosts
            .iter()
            .filter(|(name, _)| self.allows(&Grant::Secret((*name).clone())))
            .flat_map(|(name, hosts)| hosts.iter().map(move |host| format!("secret:{name}@{host}")));
        let cut_out = self.denials.iter().filter_map(|denial| match denial {
            Denial::Grant(part) if self.held().any(|grant| overlaps(grant, part)) => Some(format!("-{part}")),
            _ => None,
        });
        self.held().map(Grant::to_string).chain(secrets).chain(cut_out).collect()
    }

    /// Whether these grants allow nothing that those with the `approved` terms did not.
    pub fn are_within(&self, approved: &BTreeSet<String>) -> bool {
        let granted = Self::among(approved);
        let is_covered = |term: &String| term.parse().is_ok_and(|it| granted.iter().any(|grant| grant.covers(&it)));
        let mut cut_out = approved.iter().filter_map(|term| term.strip_prefix('-')?.parse::<Grant>().ok());
        self.terms().iter().all(|term| term.starts_with('-') || approved.contains(term) || is_covered(term))
            && cut_out.all(|part| self.is_denied(&part) || !self.held().any(|grant| overlaps(grant, &part)))
    }

    pub fn allows(&self, needed: &Grant) -> bool {
        !self.is_denied(needed) && self.held().any(|grant| grant.covers(needed))
    }

    /// Refuses, naming the grant that is lacking.
    pub fn require(&self, needed: &Grant) -> Result<(), Diagnostic> {
        if self.allows(needed) {
            return Ok(());
        }
        let was_requested = self.requested().any(|grant| grant.covers(needed));
        let help = match needed.as_request() {
            _ if Self::among(&self.unapproved).iter().any(|grant| grant.covers(needed)) => {
                "an edit asks for it, and is not approved yet: run `tenon sync`, or start again with --with".to_owned()
            }
            _ if was_requested => "the extension asks for it, but it is withheld here".to_owned(),
            Some(_) if self.are_proposed => self.how_to_get(&needed.to_string()),
            Some(line) => format!("ask for it in extension.toml, under [capabilities]: {line}"),
            None if *needed == Grant::Timers => "it comes with a handler: add on(\"timer\", ...)".to_owned(),
            None => "it comes with what the extension defines, and this one defines no such thing".to_owned(),
        };
        Err(Diagnostic::error(Code::NotGranted, format!("the grant `{needed}` is lacking")).help(help))
    }

    /// Refuses an address on this machine or its network that a granted name led to, unless a grant spells it out.
    pub fn require_address(&self, name: &Endpoint, address: IpAddr) -> Result<(), Diagnostic> {
        let address = address.to_canonical();
        let spelled = |host: &str| Endpoint::at(host, name.port()).is_some_and(|it| self.allows(&Grant::Net(it)));
        if is_public(address) || spelled(&address.to_string()) || (address.is_loopback() && spelled("localhost")) {
            return Ok(());
        }
        let needed = Endpoint::at(&address.to_string(), name.port()).unwrap_or_else(|| name.clone());
        let message =
            format!("{} leads to the private address {address}, and the grant `net:{needed}` is lacking", name.host());
        Err(Diagnostic::error(Code::NotGranted, message).help("a private address has to be spelled out under `net`"))
    }

    fn is_denied(&self, needed: &Grant) -> bool {
        self.denials.iter().any(|denial| match (denial, needed) {
            // Writing includes reading, so what may not be read may not be written. The reverse does not hold.
            (Denial::Kind("read"), Grant::Write(_)) => true,
            (Denial::Grant(Grant::Read(denied)), Grant::Write(path)) => denied.contains(path),
            (Denial::Grant(Grant::Write(_)), Grant::Read(_)) => false,
            (Denial::Kind(kind), _) => *kind == needed.kind(),
            (Denial::Grant(denied), _) => denied.covers(needed),
        })
    }
}

/// What both grants allow, where `theirs` does not allow all that `ours` does.
fn shared_part(ours: &Grant, theirs: &Grant) -> Option<Grant> {
    match (ours, theirs) {
        _ if ours.covers(theirs) => Some(theirs.clone()),
        (Grant::Write(inner), Grant::Read(outer)) | (Grant::Read(outer), Grant::Write(inner))
            if outer.contains(inner) =>
        {
            Some(Grant::Read(inner.clone()))
        }
        _ => None,
    }
}

fn overlaps(grant: &Grant, denied: &Grant) -> bool {
    grant.covers(denied)
        || matches!((grant, denied), (Grant::Read(path) | Grant::Write(path), Grant::Read(part)) if part.contains(path))
        || (grant.kind() == denied.kind() && denied.covers(grant))
}

impl FromStr for Denial {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match Grant::unscoped().map(|grant| grant.kind()).chain(Grant::SCOPED_KINDS).find(|kind| *kind == text) {
            Some(kind) => Ok(Self::Kind(kind)),
            None => text.parse().map(Self::Grant),
        }
    }
}
