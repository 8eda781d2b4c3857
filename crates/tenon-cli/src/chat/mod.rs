//! `tenon chat`: the agent on a screen, with all that extensions contribute.
//!
//! One loop owns the [`App`]. Keys change it directly, and all that has to wait runs as a task and posts its change.
//! Nothing polls: with no key and no change, the loop sleeps.

mod app;
mod board;
mod catalogue;
mod composer;
mod conversation;
mod draw;
mod follow;
mod invoke;
mod keys;
mod pages;
mod pickers;
mod post;
mod questions;
mod runs;
mod text;
mod tty;
mod typed;
mod widgets;

use std::io::{self, IsTerminal};
use std::time::Duration;

use futures_util::future::{FutureExt, OptionFuture, select_all};
use tenon_model::{Code, Diagnostic, Problems};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until, timeout};

use self::app::App;
use self::keys::Request;
use self::post::{Change, Post};
use self::tty::Tty;
use crate::arguments::Chat;
use crate::output::{self, Reply};
use crate::roster;
use crate::surroundings::Surroundings;

/// The least time between two frames that no key has asked for.
const FRAME: Duration = Duration::from_millis(16);
/// How long cancelled runs get to settle. One that takes longer is settled when its session is next used.
const GRACE: Duration = Duration::from_secs(3);

pub(crate) async fn run(chat: &Chat, mut surroundings: Surroundings, yes: bool) -> Result<Reply, Problems> {
    let environment = surroundings.settings.environment.clone();
    if !io::stdin().is_terminal()
        || !io::stdout().is_terminal()
        || environment.get("TERM").is_some_and(|it| it == "dumb")
    {
        let problem = Diagnostic::error(Code::Usage, "`tenon chat` needs a terminal that it can draw on");
        return Err(problem.help("without one, use `tenon run PROMPT`").into());
    }
    let (post, mut changes) = Post::new();
    post.attend(&mut surroundings.settings);
    let live = roster::host(surroundings, &chat.with, yes).await?;
    let whole = async {
        let mut app = App::start(chat, live.clone(), post, environment, yes).await?;
        let failed = |error: io::Error| Diagnostic::error(Code::Io, format!("the terminal cannot be used: {error}"));
        let mut signals = Signals::catch().map_err(failed)?;
        let ending = tokio::select! {
            ending = attend(&mut app, &mut changes, &mut signals, !chat.no_mouse) => ending,
            never = live.keep_reconciling() => match never {},
        };
        tokio::select! {
            () = wind_down(&mut app, changes) => {}
            () = signals.next() => {}
        }
        if ending.map_err(failed)? == Ending::Signal {
            return Err(Diagnostic::error(Code::Cancelled, "the chat was ended by a signal"));
        }
        output::tell(&format!("To go on: tenon chat --session {}\n", typed::shell_word(&app.session)));
        Ok(Reply::default().field("session", app.session))
    };
    Ok(tokio::task::LocalSet::new().run_until(whole).await?)
}

#[derive(PartialEq)]
enum Ending {
    Quit,
    Signal,
}

/// Those that would end the process with the terminal as it is.
struct Signals(Vec<Signal>);

impl Signals {
    fn catch() -> io::Result<Self> {
        let kinds = [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit()];
        kinds.into_iter().map(signal).collect::<Result<_, _>>().map(Self)
    }

    async fn next(&mut self) {
        select_all(self.0.iter_mut().map(|signal| signal.recv().boxed())).await;
    }
}

async fn attend(
    app: &mut App,
    changes: &mut UnboundedReceiver<Change>,
    signals: &mut Signals,
    takes_mouse: bool,
) -> io::Result<Ending> {
    let mut tty = Tty::take(takes_mouse)?;
    let (mut events, mut hosts) = (tty.events()?, app.live.subscribe());
    let (mut next_frame, mut drawn) = (Some(Instant::now()), Instant::now());
    while !app.is_done {
        if next_frame.is_some_and(|due| due <= Instant::now()) {
            let began = Instant::now();
            app.questions.refresh();
            tty.draw(|frame| app.draw(frame))?;
            // After a costly frame, as of a very long reply, keys and the host get as much time as it took.
            (next_frame, drawn) = (app.next_tick(), Instant::now() + began.elapsed());
        }
        let wanted = tokio::select! {
            biased;
            () = signals.next() => return Ok(Ending::Signal),
            event = events.recv() => {
                match app.input(event.ok_or(io::ErrorKind::UnexpectedEof)?) {
                    Some(Request::Suspend) => tty.suspend()?,
                    Some(Request::Repaint) => tty.forget()?,
                    None => {}
                }
                if events.is_empty() { Instant::now() } else { drawn + FRAME }
            }
            Ok(()) = hosts.changed() => {
                app.adopt_host();
                drawn + FRAME
            }
            Some(change) = changes.recv() => {
                change(app);
                drawn + FRAME
            }
            Some(()) = OptionFuture::from(next_frame.map(sleep_until)) => continue,
        };
        next_frame = Some(next_frame.map_or(wanted, |due| due.min(wanted)));
    }
    Ok(Ending::Quit)
}

async fn wind_down(app: &mut App, mut changes: UnboundedReceiver<Change>) {
    app.is_done = true;
    app.conversations.values().for_each(conversation::Conversation::cancel);
    let settle = async {
        while app.conversations.values().any(|it| it.is_busy() || it.is_sending())
            && let Some(change) = changes.recv().await
        {
            change(app);
        }
    };
    let _ = timeout(GRACE, settle).await;
    drop(changes);
    app.questions.dismiss_all();
    let host = app.live.latest();
    for conversation in app.conversations.values() {
        conversation.end(&host).await;
    }
    host.end_workers().await;
}
