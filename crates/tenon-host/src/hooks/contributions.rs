//! What else extensions add to a run: prompt sections, guidance, tools that come and go, and models.

use serde_json::Value;
use tenon_model::limits::{self, SECTION_BYTES};
use tenon_model::protocol::Target;
use tenon_model::{Code, Diagnostic, Effect, Grant, Guidance, PromptSection, Reply, Tool};

use crate::call::{Scope, Work};
use crate::member::Member;
use crate::{Caller, Extension, Host};

impl Host {
    /// The prompt sections, in roster order. One that fails or is too long is reported and left out.
    pub async fn prompt_sections(&self, caller: &Caller) -> Vec<String> {
        let (mut sections, mut room) = (Vec::new(), self.0.runtime.limits.prompt_bytes);
        for member in self.0.members.iter().filter(|member| member.grants.allows(&Grant::Prompt)) {
            for section in &member.extension.contract().prompts {
                let text = self.section_text(member, section, caller).await.and_then(|text| match text.len() {
                    bytes if bytes > SECTION_BYTES => Err(limits::too_large("it", SECTION_BYTES).help("shorten it")),
                    bytes if bytes > room => {
                        let limit = self.0.runtime.limits.prompt_bytes;
                        Err(limits::too_large("the text of all sections", limit).help("load fewer extensions"))
                    }
                    _ => Ok(text),
                });
                match text {
                    Ok(text) if text.trim().is_empty() => {}
                    Ok(text) => {
                        room -= text.len();
                        sections.push(text);
                    }
                    Err(problem) => {
                        let what =
                            format!("the prompt section {:?} of {} is left out", section.name, member.extension.id());
                        self.report(problem.within(what));
                    }
                }
            }
        }
        sections
    }

    /// The extensions' tools, less those whose `when` says no. One whose `when` fails is reported and left out.
    pub async fn tools_for(&self, caller: &Caller) -> Vec<&Tool> {
        let _ = caller.unless_cancelled(self.meet_servers()).await;
        let mut offered = Vec::new();
        for member in &self.0.members {
            for (index, tool) in member.approved.offered_tools() {
                if !member.extension.contract().conditional_tools.contains(&tool.name)
                    || self.applies(member, tool, caller).await
                {
                    offered.push(member.shown_tool(index));
                }
            }
            offered.extend(member.offered_served_tools());
        }
        offered
    }

    /// Each extension's skills, specialists and prompt templates.
    #[doc(hidden)]
    pub fn guidance(&self) -> impl Iterator<Item = (&Extension, &Guidance)> {
        self.0.members.iter().filter_map(|member| Some((&member.extension, member.guidance()?)))
    }

    /// The models of the provider with this name, if an extension supplies one.
    #[doc(hidden)]
    pub fn provided_models(&self, provider: &str) -> Option<&[String]> {
        self.provider(provider).map(|(_, models)| models)
    }

    /// Asks an extension's provider. The request is as the SDK describes it.
    #[doc(hidden)]
    pub async fn ask_provider(&self, provider: &str, request: Value, caller: &Caller) -> Result<Reply, Diagnostic> {
        let ask = async {
            let (member, _) =
                self.provider(provider).ok_or_else(|| Diagnostic::error(Code::Model, "no extension supplies it"))?;
            let scope = Scope::new(self, member, caller, Work::call(&self.0, Effect::Write, None));
            let mut value = scope.run_in_worker(Target::Provider(provider.to_owned()), request).await?.value;
            self.0.vault.redactor().json(&mut value);
            serde_json::from_value(value).map_err(|error| {
                Diagnostic::error(Code::Model, format!("its reply cannot be read: {error}"))
                    .help("give { text, toolCalls }")
            })
        };
        ask.await.map_err(|problem: Diagnostic| self.0.tidy(problem.within(format!("the provider {provider} failed"))))
    }

    fn provider(&self, name: &str) -> Option<(&Member, &[String])> {
        self.0.members.iter().filter(|member| member.grants.allows(&Grant::Provider)).find_map(|member| {
            Some((
                member,
                &member.extension.contract().providers.iter().find(|provider| provider.name == name)?.models[..],
            ))
        })
    }

    async fn section_text(
        &self,
        member: &Member,
        section: &PromptSection,
        caller: &Caller,
    ) -> Result<String, Diagnostic> {
        if let Some(text) = &section.text {
            return self.ready(member).await.map(|()| text.clone());
        }
        let scope = Scope::new(self, member, caller, Work::hook(&self.0, "it"));
        let mut text = match scope.run_in_worker(Target::Prompt(section.name.clone()), Value::Null).await?.value {
            Value::String(text) => text,
            Value::Null => String::new(),
            _ => {
                return Err(Diagnostic::error(Code::InvalidOutput, "it gave no text").help("give a string, or nothing"));
            }
        };
        self.0.vault.redactor().text(&mut text);
        Ok(text)
    }

    async fn applies(&self, member: &Member, tool: &Tool, caller: &Caller) -> bool {
        let scope = Scope::new(self, member, caller, Work::hook(&self.0, "it"));
        let answer = scope.run_in_snapshot(Target::When(tool.name.clone())).await;
        let answer =
            answer.map_err(|it| self.report(it.within(format!("{} is not offered, as its `when` failed", tool.name))));
        answer.is_ok_and(|done| done.value == true)
    }
}
