//! Which of an extension's contributions work in which agent. The manual's table is generated from this.

use std::fmt;

use super::{Dialect, Moment};
use crate::{Code, Diagnostic, Grant, Grants, HookName, Offer, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contribution {
    Tools,
    FileTools,
    Skills,
    Templates,
    Specialists,
    Sections,
    Hook(HookName),
    Ask,
    Approve,
    Rewrite,
    Settled,
    Send,
    Timers,
    Commands,
    Projection,
    Attention,
    Messages,
    Complete,
    Provider,
    Ui,
}

/// The texts say what is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Yes,
    Partly(&'static str),
    No(&'static str),
}

impl Contribution {
    pub fn all() -> impl Iterator<Item = Self> {
        use Contribution::*;
        let offered = [Tools, FileTools, Skills, Templates, Specialists, Sections];
        let rest = [
            Ask, Approve, Rewrite, Settled, Send, Timers, Commands, Projection, Attention, Messages, Complete,
            Provider, Ui,
        ];
        offered.into_iter().chain(HookName::ALL.map(Hook)).chain(rest)
    }

    fn is_made_by(self, offer: Offer<'_>, grants: &Grants) -> bool {
        let (grant, is_defined) = match self {
            Self::Tools => (Grant::Tools, true),
            Self::FileTools => (Grant::Files, true),
            Self::Skills => (Grant::Prompt, !offer.guidance.skills.is_empty()),
            Self::Templates => (Grant::Prompt, !offer.guidance.templates.is_empty()),
            Self::Specialists => (Grant::Prompt, !offer.guidance.specialists.is_empty()),
            Self::Sections => (Grant::Prompt, !offer.contract.prompts.is_empty()),
            Self::Hook(hook) => (Grant::Hook(hook), true),
            // Whether code asks cannot be told beforehand. If it does, the denial says why.
            Self::Ask => (Grant::Hook(HookName::Policy), offer.manifest.rules.iter().any(Rule::asks)),
            Self::Approve => (Grant::Approve, true),
            Self::Rewrite => (Grant::Rewrite, true),
            Self::Settled => (Grant::Settled, true),
            Self::Send => (Grant::Send, true),
            Self::Timers => (Grant::Timers, true),
            Self::Commands => (Grant::Commands, offer.contract.commands.iter().any(|command| command.tool.is_none())),
            Self::Projection => (Grant::Projection, true),
            Self::Attention => (Grant::Attention, true),
            Self::Messages => (Grant::Messages, true),
            Self::Complete => (Grant::Model, true),
            Self::Provider => (Grant::Provider, true),
            Self::Ui => (Grant::Ui, true),
        };
        is_defined && grants.allows(&grant)
    }
}

impl Dialect {
    pub fn support(self, contribution: Contribution) -> Support {
        use Contribution::*;
        use Dialect::*;
        use Support::*;
        match (contribution, self) {
            (Hook(hook), _) => self.hook_support(hook),
            (FileTools, _) => Partly("the agent keeps its own file tools as well"),
            (Templates, Codex) => Partly("each becomes a skill, named as $NAME, with its arguments left in the prompt"),
            (Specialists, Codex) => Partly("a list of tools does not narrow them"),
            (Specialists, Gemini) => Partly("in a project, each waits until you accept it on the agent's screen"),
            (Specialists, Opencode) => Partly("a list of tools does not take away those of other MCP servers"),
            (Ask, Claude) => Yes,
            (Ask, Pi) => Partly("without a terminal it is a denial"),
            (Ask, _) => No("it is a denial, except about an extension's tool in an agent that shows MCP's forms"),
            (Approve, Pi) => Yes,
            (Approve, Claude | Codex) => Partly("the agent still asks about an extension's tool"),
            (Approve, Opencode) => {
                Partly("the agent still asks about an extension's tool, and `opencode run` may refuse first")
            }
            (Approve, Gemini) => No("the agent asks as it would without it"),
            (Rewrite, Gemini) => Partly("taking a key out of the input is a denial"),
            (Send, Opencode) => {
                Partly("a prompt for an idle session waits for the end of its next turn, and `opencode run` takes none")
            }
            (Send, _) => Partly("a prompt for an idle session waits for the end of its next turn"),
            (Commands, _) => Partly("one that is no tool is run with `tenon command`"),
            (Projection | Attention, _) => Partly("it is not on the agent's screen: see `tenon projection`"),
            (Messages, _) => Partly("it has only the prompts and the final answers"),
            (Complete, _) => No("the agent does not lend its model"),
            (Ui, _) => No("they belong to `tenon chat`, and flags keep their defaults"),
            (Provider, _) => No("the agent uses its own providers"),
            (Tools | Skills | Templates | Specialists | Sections | Rewrite | Settled | Timers, _) => Yes,
        }
    }

    /// A warning for each of an extension's contributions that cannot work here, and a note for each that works in part.
    pub fn shortfalls(self, offer: Offer<'_>, grants: &Grants) -> Vec<Diagnostic> {
        let made = Contribution::all().filter(|it| it.is_made_by(offer, grants));
        let tell = |it: Contribution| {
            let about = |how, why| format!("{}, {it}: {how} in {}: {why}", offer.manifest.id, self.title());
            match self.support(it) {
                Support::Yes => None,
                Support::Partly(why) => Some(Diagnostic::note(Code::Unsupported, about("partly", why))),
                Support::No(why) => Some(Diagnostic::warning(Code::Unsupported, about("not", why))),
            }
        };
        made.filter_map(tell).collect()
    }

    fn hook_support(self, hook: HookName) -> Support {
        use Dialect::*;
        use HookName::*;
        use Support::*;
        let moment = match hook {
            SessionStart => Moment::SessionStart,
            SessionEnd => Moment::SessionEnd,
            UserPrompt => Moment::Prompt,
            SystemPrompt => Moment::SystemPrompt,
            Budget | PreStep | StepComplete => Moment::Request,
            Response => Moment::Response,
            Policy => Moment::BeforeTool,
            ToolResult => Moment::AfterTool,
            Solver => Moment::Stop,
            ToolHandle => return Partly("it answers only for extensions' tools"),
            Compaction => return No("the agent summarises by itself"),
        };
        match (hook, self) {
            _ if self.name_of(moment).is_none() => No("the agent has no such event"),
            (PreStep, Gemini) => Partly("it sees only messages' text, and can change or add one, or reply with text"),
            (PreStep, Opencode) => Partly("it sees and changes only the messages"),
            (PreStep, Pi) => Partly("it cannot reply in the model's place"),
            (Response, Gemini) => Partly(
                "it sees each piece of text; a change reaches only the user, and drops a tool call in that piece",
            ),
            (Response, Opencode) => Partly("it sees and changes each piece of text, and no tool call"),
            (Solver, Opencode) => Partly("`opencode run` ends with its first answer, and only shows the feedback"),
            (ToolResult, Claude) => Partly("it cannot replace or withhold a failure, or a result that holds no text"),
            (ToolResult, Codex | Opencode) => Partly("it does not hear of a tool that could not run"),
            _ => Yes,
        }
    }
}

impl fmt::Display for Contribution {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Hook(HookName::Policy) => "`policy` and rules",
            Self::Hook(hook) => return write!(formatter, "`{hook}`"),
            Self::Tools => "tools",
            Self::FileTools => "stand-ins for file tools",
            Self::Skills => "skills",
            Self::Templates => "prompt templates",
            Self::Specialists => "specialists",
            Self::Sections => "prompt sections",
            Self::Ask => "a guard's `ask`",
            Self::Approve => "a guard's `allow`",
            Self::Rewrite => "a guard's new `input`",
            Self::Settled => "`settled`",
            Self::Send => "`tx.send`",
            Self::Timers => "timers",
            Self::Commands => "commands",
            Self::Projection => "projection",
            Self::Attention => "attention",
            Self::Messages => "`ctx.messages`",
            Self::Complete => "`ctx.complete`",
            Self::Provider => "providers",
            Self::Ui => "views, shortcuts and flags",
        })
    }
}
