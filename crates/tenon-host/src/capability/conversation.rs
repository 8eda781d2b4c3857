//! What code can ask of the agent and of the user: `ctx.complete`, `messages`, `ask` and `notify`.

use serde_json::json;
use tenon_model::limits::{self, KIB};
use tenon_model::{Code, Diagnostic, Grant, Message, Tone};

use crate::call::Scope;
use crate::worker::Answer;

/// More than this would push what the user has to judge off the screen.
const TO_A_PERSON_BYTES: usize = 4 * KIB;

impl Scope<'_> {
    pub(crate) async fn complete(&self, system: &str, messages: Vec<Message>) -> Result<Answer, Diagnostic> {
        self.member.grants.require(&Grant::Model)?;
        let agent = self.caller.agent().ok_or_else(|| {
            Diagnostic::error(Code::Model, "there is no model behind this call")
                .help("ctx.complete works under `tenon run`")
        })?;
        Message::check_pairs(&messages)?;
        let messages: Vec<Message> = messages.into_iter().map(|message| message.with_opaque(None)).collect();
        let mut reply = json!(agent.complete(system, &messages, &self.caller.nested()?).await?);
        self.roster.vault.redactor().json(&mut reply);
        Ok(Answer::json(reply))
    }

    pub(crate) async fn messages(&self) -> Result<Answer, Diagnostic> {
        self.member.grants.require(&Grant::Messages)?;
        let session = self.caller.session.as_deref().ok_or_else(|| {
            Diagnostic::error(Code::Invalid, "this call belongs to no session").help("ask from a tool or a hook")
        })?;
        Ok(Answer::json(self.host.show_messages(&self.host.messages(session).await?)))
    }

    pub(crate) async fn ask(&self, mut question: String, mut choices: Vec<String>) -> Result<Answer, Diagnostic> {
        self.for_a_person(choices.iter_mut().chain([&mut question]))?;
        let Some(approver) = self.caller.approver(&self.roster.settings) else { return Ok(Answer::default()) };
        Ok(Answer::json(self.caller.wait_for(approver.ask(self.member.extension.id(), &question, &choices)).await?))
    }

    pub(crate) fn notify(&self, mut text: String, tone: Option<Tone>) -> Result<Answer, Diagnostic> {
        self.for_a_person([&mut text])?;
        if let Some(approver) = self.caller.approver(&self.roster.settings) {
            approver.notify(self.member.extension.id(), &text, tone);
        }
        Ok(Answer::default())
    }

    fn for_a_person<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) -> Result<(), Diagnostic> {
        let mut bytes = 0;
        for text in texts {
            self.roster.vault.redactor().text(text);
            bytes += text.len() + 1;
        }
        if bytes > TO_A_PERSON_BYTES + 1 {
            return Err(limits::too_large("the text for the user", TO_A_PERSON_BYTES).help("shorten it"));
        }
        Ok(())
    }
}
