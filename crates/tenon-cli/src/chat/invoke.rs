//! Acts on a line that was entered, and runs extensions' commands, however they were asked for.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use tenon_host::Caller;
use tenon_model::{Code, Diagnostic, ExtensionId, Grant};

use super::app::App;
use super::catalogue::Kind;
use super::conversation::{Job, failure};
use super::text::look::muted;
use super::typed;
use super::widgets::{Cell, Control, Dialog, Form, Invocation};

/// What asked for a command. A line or a form comes back as it was if its input is refused.
enum Origin {
    Action,
    Line(String),
    Form(Box<Form>),
}

impl App {
    /// A line that cannot be acted on stays in the editor.
    pub(super) fn enter(&mut self) {
        let line = self.composer.editor.text().trim_end().to_owned();
        if line.trim().is_empty() {
            return self.release();
        }
        if let Err(problem) = self.interpret(line) {
            self.composer.dismiss();
            self.hint =
                Some([Some(problem.message), problem.help].into_iter().flatten().collect::<Vec<_>>().join("; "));
        }
    }

    fn interpret(&mut self, line: String) -> Result<(), Diagnostic> {
        let command = line.strip_prefix('/').map(|line| line.split_once(char::is_whitespace).unwrap_or((line, "")));
        // A prompt may start with a path.
        let Some((name, rest)) =
            command.filter(|(name, _)| !name.contains('/')).map(|(name, rest)| (name, rest.trim()))
        else {
            self.enter_prompt(line);
            return Ok(());
        };
        match self.catalogue.find(name)?.kind.clone() {
            Kind::Template(_, name) => self.enter_prompt(format!("/{name} {rest}").trim_end().to_owned()),
            Kind::BuiltIn(run) => {
                self.composer.accept();
                run(self, rest);
            }
            Kind::Command(invocation, schema) if rest == "?" => {
                self.composer.accept();
                self.open_form(Form::new(invocation, schema));
            }
            Kind::Command(invocation, schema) => {
                let warnings = RefCell::new(Vec::new());
                let input = typed::read(rest, &schema, &|it| warnings.borrow_mut().push(Cell::Problem(it.clone())))?;
                self.composer.accept();
                self.current().transcript.extend(warnings.take());
                self.invoke_from(Invocation { input: Some(input), ..invocation }, Origin::Line(line));
            }
        }
        Ok(())
    }

    fn enter_prompt(&mut self, text: String) {
        if self.models.is_empty() {
            return self.pick_model("");
        }
        self.composer.accept();
        self.hint = self.catalogue.note_on_skills(&text);
        self.prompt(text);
    }

    pub(super) fn invoke(&mut self, invocation: Invocation) {
        self.invoke_from(invocation, Origin::Action);
    }

    /// Opens a form first if the input lacks something.
    fn invoke_from(&mut self, invocation: Invocation, origin: Origin) {
        let is_given = |name: &str| invocation.input.as_ref().is_some_and(|input| input.get(name).is_some());
        match self.host.describe_command(invocation.extension.as_str(), &invocation.command).map(|it| it.input.clone())
        {
            Ok(schema) if Form::required(&schema).all(is_given) => self.run_command(invocation, origin),
            Ok(schema) => self.open_form(Form::new(invocation, schema)),
            Err(problem) => self.show(Cell::Problem(problem)),
        }
    }

    pub(super) fn submit_form(&mut self) {
        let Some(Control::Form(mut form)) = self.dialog.take().map(|dialog| dialog.control) else { return };
        match form.filled_in() {
            Ok(invocation) => self.run_command(invocation, Origin::Form(form)),
            Err(problem) => {
                form.problem = Some(problem);
                self.open_form(*form);
            }
        }
    }

    fn open_form(&mut self, form: Form) {
        let target @ Invocation { extension, command, .. } = form.target();
        let title = format!("/{}, a command of {extension}", self.catalogue.name_of(target));
        let about = self
            .host
            .describe_command(extension.as_str(), command)
            .map(|it| it.description.clone())
            .unwrap_or_default();
        let dialog = Dialog::new(title, Control::Form(Box::new(form)));
        self.set_dialog(Some(dialog.with_body(move |sheet| sheet.text("  ".into(), &[muted(&about)]))));
    }

    fn run_command(&mut self, invocation: Invocation, origin: Origin) {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let (number, name) =
            (NUMBERS.fetch_add(1, Ordering::Relaxed), format!("/{}", self.catalogue.name_of(&invocation)));
        let (job, session, live) = (Job::new(format!("Running {name}")), self.session.clone(), self.live.clone());
        let caller = self.agent_for(&session).map_or_else(|| Caller::new(&session), |agent| agent.caller(&session));
        let (post, in_session) = (self.post.clone(), session.clone());
        let caller = caller.cancelled_by(job.cancel.clone()).on_progress(move |progress| {
            let session = in_session.clone();
            post.send(move |app| {
                if let Some((_, job)) = app.conversation(Some(&session)).commands.iter_mut().find(|it| it.0 == number) {
                    job.progress = Some(progress);
                }
            });
        });
        self.current().commands.push((number, job));
        self.current().is_held = false;
        self.current().transcript.scroll_to_end();
        self.post.spawn(&self.session, async move {
            let (Invocation { extension, command, input }, host) = (invocation, live.current().await);
            let input = input.unwrap_or_else(|| json!({}));
            let line = name + &typed::written(&input);
            let outcome = host.command(extension.as_str(), &command, input, None, &caller).await;
            let opens = host.describe_command(extension.as_str(), &command).ok().and_then(|it| it.opens.clone());
            let opens = opens.filter(|_| {
                host.extensions().any(|it| *it.extension.id() == extension && it.grants.allows(&Grant::Ui))
            });
            move |app: &mut App| {
                app.conversation(Some(&session)).commands.retain(|(other, _)| *other != number);
                match outcome {
                    Ok(value) => app.command_ran(&session, line, value, opens.map(|view| (extension, view))),
                    Err(problem) => app.command_failed(&session, &line, problem, origin),
                }
            }
        });
    }

    fn command_ran(&mut self, session: &str, line: String, value: Value, opens: Option<(ExtensionId, String)>) {
        // A view does not push aside what the user has opened meanwhile.
        let opens = opens.filter(|_| session == self.session && (self.dialog.is_none() || self.view.is_some()));
        if opens.is_none() || !value.is_null() {
            self.conversation(Some(session)).transcript.push(Cell::Command(line, value));
        }
        opens.into_iter().for_each(|(extension, view)| self.open_view(extension, view));
    }

    fn command_failed(&mut self, session: &str, line: &str, problem: Diagnostic, origin: Origin) {
        let is_mendable = matches!(problem.code, Code::InvalidInput | Code::Invalid) && session == self.session;
        match origin {
            Origin::Form(mut form) if is_mendable && self.dialog.is_none() => {
                form.problem = Some(problem);
                self.open_form(*form);
            }
            origin => {
                if let (Origin::Line(entered), true) = (origin, is_mendable && self.questions.shown().is_none()) {
                    self.composer.give_back(&entered);
                }
                let name = line.split(' ').next().unwrap_or_default();
                // A tall view hides the transcript.
                self.hint = self.dialog.is_some().then(|| format!("{name}: {}", problem.message));
                self.conversation(Some(session)).transcript.push(failure(problem.within(name)));
            }
        }
    }
}
