//! `/help` and `/extensions`.

use ratatui::text::Span;
use tenon_host::{Approved, Scope};
use tenon_model::review::in_words;
use tenon_model::{Code, Diagnostic, ExtensionId, Tone};

use super::app::App;
use super::text::look::{self, ACCENT, BOLD, muted};
use super::text::{Sheet, columns, start_of};
use super::widgets::{Control, Dialog};

type Table = Vec<(String, String)>;

/// One extension on `/extensions`.
struct Standing {
    id: ExtensionId,
    about: String,
    problem: Option<Diagnostic>,
    grants: Table,
}

const KEYS: [(&str, &str); 16] = [
    ("Enter", "Sends the prompt. During a run, it queues it."),
    ("Ctrl-J", "Starts a new line, as do Alt-Enter and Shift-Enter."),
    ("Esc", "Closes what is open, or else cancels the run."),
    ("↑ ↓", "Go through the history."),
    ("Tab", "Completes a /command or $skill, or else goes to the panel."),
    ("Ctrl-O", "Unfolds or folds tool calls. A click does it for one."),
    ("PgUp PgDn", "Scroll. Ctrl-Home and Ctrl-End go all the way."),
    ("Ctrl-X", "Cancels what an extension is waiting for."),
    ("Ctrl-A E", "Go to the start and the end of the line."),
    ("Alt-B F", "Go back and forward by a word."),
    ("Ctrl-U K W", "Cut to the start, to the end, and a word. Ctrl-Y pastes that."),
    ("Ctrl-C", "Does as Esc, or else empties the editor. Twice, it quits."),
    ("Ctrl-D", "Quits, if the editor is empty."),
    ("Ctrl-L", "Draws the screen anew."),
    ("Ctrl-Z", "Suspends the chat."),
    ("F1", "Shows this."),
];

impl App {
    pub(super) fn show_help(&mut self) {
        let catalogue = &self.catalogue;
        let of =
            |id: Option<&ExtensionId>, about: &str| id.map_or_else(|| about.to_owned(), |id| format!("{id}: {about}"));
        let commands = catalogue.commands.iter().map(|it| (format!("/{}", it.name), of(it.owner(), &it.about)));
        let shortcuts = catalogue.shortcuts.iter().map(|(keys, runs)| {
            (keys.clone(), of(Some(&runs.extension), &format!("runs /{}", catalogue.name_of(runs))))
        });
        let flags = self.host.extensions().flat_map(|approved| {
            approved
                .offered_flags()
                .map(|(name, it)| (format!("--{name}"), of(Some(approved.extension.id()), &it.description)))
        });
        let sections: [(&str, Table); 5] = [
            ("Keys", KEYS.iter().map(|(keys, does)| ((*keys).to_owned(), (*does).to_owned())).collect()),
            ("Shortcuts", shortcuts.collect()),
            ("Commands, which take key=value words, or ? for a form", commands.collect()),
            ("Skills", catalogue.skills.iter().map(|(name, about)| (format!("${name}"), about.clone())).collect()),
            ("Flags", flags.collect()),
        ];
        self.set_dialog(Some(Dialog::new("Help", Control::None).with_body(move |sheet| {
            for (heading, table) in sections.iter().filter(|(_, table)| !table.is_empty()) {
                write_heading(sheet, &[Span::styled(*heading, BOLD)]);
                write_table(sheet, table);
            }
        })));
    }

    pub(super) fn show_extensions(&mut self) {
        let live = self.live.clone();
        self.post.spawn(&self.session, async move {
            let (host, mut all) = (live.current().await, Vec::new());
            for approved in host.extensions() {
                all.push(Standing::of(approved, host.check_running(approved.extension.id().as_str()).await.err()));
            }
            for (id, problem) in host.absent_extensions() {
                all.push(Standing {
                    id: id.clone(),
                    about: String::new(),
                    problem: Some(problem.clone()),
                    grants: Vec::new(),
                });
            }
            move |app: &mut App| {
                let failing: Vec<_> = all.iter().map(|it| app.board.problem_of(&it.id).cloned()).collect();
                app.set_dialog(Some(Dialog::new("Extensions", Control::None).with_body(move |sheet| {
                    all.iter()
                        .zip(&failing)
                        .for_each(|(standing, projection)| standing.write(sheet, projection.as_ref()));
                    if all.is_empty() {
                        sheet.text(
                            "  ".into(),
                            &["There is none here. `tenon add` installs one, and --with DIR loads one.".into()],
                        );
                    }
                })));
            }
        });
    }
}

impl Standing {
    fn of(Approved { extension, grants, scope, .. }: &Approved, problem: Option<Diagnostic>) -> Self {
        let whose = match scope {
            Scope::Folder => "loaded with --with",
            Scope::User => "your own",
            _ => "the project's",
        };
        let mode = if extension.hash().is_some() { "runs from a copy" } else { "follows edits" };
        let mut table = in_words(&grants.terms());
        let denied = grants.requested().filter(|grant| !grants.allows(grant));
        table.extend(denied.map(|grant| (grant.to_string(), "WITHHELD: it was denied".to_owned())));
        table.extend(grants.unapproved().iter().map(|term| (term.clone(), "WITHHELD: it is not approved".to_owned())));
        let about = format!("{}, {whose}, {mode}", extension.offer().manifest.version);
        Self { id: extension.id().clone(), about, problem, grants: table }
    }

    fn write(&self, sheet: &mut Sheet, projection: Option<&Diagnostic>) {
        let (status, tone) = match self.problem.as_ref().map(|problem| problem.code) {
            None => ("active", Tone::Done),
            Some(Code::Disabled) => ("disabled", Tone::Muted),
            Some(Code::NotApproved) => ("unapproved", Tone::Attention),
            Some(Code::Stopped) => ("stopped", Tone::Error),
            Some(_) => ("broken", Tone::Error),
        };
        let status = Span::styled(format!("  {status}  "), look::style(Some(tone)));
        write_heading(sheet, &[Span::styled(self.id.as_str(), BOLD), status, muted(&self.about)]);
        let projection = projection.filter(|_| self.problem.is_none()).map(|it| it.clone().within("its projection"));
        for problem in self.problem.iter().chain(&projection) {
            sheet.text("  ".into(), &[start_of(&problem.to_string(), 2048).into()]);
        }
        write_table(sheet, &self.grants);
    }
}

fn write_heading(sheet: &mut Sheet, spans: &[Span<'_>]) {
    if sheet.height() > 0 {
        sheet.gap();
    }
    sheet.text("".into(), spans);
}

fn write_table(sheet: &mut Sheet, table: &Table) {
    let widest = table.iter().map(|(name, _)| columns(name)).max().unwrap_or(0).min(sheet.width / 3);
    for (name, meaning) in table {
        let is_too_wide = columns(name) > widest;
        if is_too_wide {
            sheet.text("  ".into(), &[Span::styled(name, ACCENT)]);
        }
        let lead = format!("  {:widest$}  ", if is_too_wide { "" } else { name });
        sheet.text(Span::styled(lead, ACCENT), &[start_of(meaning, 1024).replace('\n', " ").into()]);
    }
}
