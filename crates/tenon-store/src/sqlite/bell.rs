//! Telling other tasks and processes of a commit.
//!
//! A listener arms a bell by creating an empty file, and a writer rings it by removing that file, which every watcher
//! of the folder sees. Until somebody arms it again, ringing is one failed system call: so a busy writer raises events
//! no faster than listeners deal with them, and none where nobody listens.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::watch;

use super::folder::{Folder, make_private, open_private};
use crate::locked;

/// The bells of one space.
pub(super) struct Bells {
    /// `None` for a space that no other process can know of.
    folder: Option<PathBuf>,
    by_name: Arc<Signals>,
    /// Made for the first listener. It holds `None` if the system had no watch to give.
    watcher: OnceLock<Option<RecommendedWatcher>>,
}

#[derive(Clone)]
pub(crate) struct Bell {
    bells: Arc<Bells>,
    file: Option<PathBuf>,
    signal: watch::Sender<()>,
}

pub(crate) struct Listener {
    bell: Bell,
    signal: watch::Receiver<()>,
}

type Signals = Mutex<HashMap<OsString, watch::Sender<()>>>;

impl Bells {
    pub(super) fn new(space: &Folder) -> Arc<Self> {
        let folder = space.is_durable().then(|| space.join("bells"));
        Arc::new(Self { folder, by_name: Arc::default(), watcher: OnceLock::new() })
    }

    pub(super) fn bell(self: &Arc<Self>, name: String) -> Bell {
        let file = self.folder.as_ref().map(|folder| folder.join(&name));
        let signal = locked(&self.by_name).entry(name.into()).or_default().clone();
        Bell { bells: self.clone(), file, signal }
    }

    fn is_watched(&self) -> bool {
        self.watcher.get_or_init(|| self.watch()).is_some()
    }

    fn watch(&self) -> Option<RecommendedWatcher> {
        let folder = self.folder.as_ref()?;
        make_private(folder).ok()?;
        let signals = self.by_name.clone();
        let config = Config::default().with_event_kinds(EventKindMask::REMOVE);
        let mut watcher = RecommendedWatcher::new(move |event| relay(event, &signals), config).ok()?;
        watcher.watch(folder, RecursiveMode::NonRecursive).ok()?;
        Some(watcher)
    }
}

impl Bell {
    pub(crate) fn ring(&self) {
        self.signal.send_replace(());
        if let Some(file) = &self.file {
            // Mostly it is not there. Whatever else went wrong, the commit stands and listeners poll.
            let _ = fs::remove_file(file);
        }
    }

    pub(crate) fn listen(&self) -> Listener {
        Listener { signal: self.signal.subscribe(), bell: self.clone() }
    }
}

impl Listener {
    pub(crate) fn arm(&mut self) -> bool {
        self.signal.mark_unchanged();
        self.bell.file.as_ref().is_none_or(|file| self.bell.bells.is_watched() && open_private(file).is_ok())
    }

    pub(crate) async fn rung(&mut self) {
        // It fails only once no sender is left, and `self.bell` is one.
        let _ = self.signal.changed().await;
    }
}

fn relay(event: notify::Result<Event>, signals: &Signals) {
    let signals = locked(signals);
    let wake = |signal: &watch::Sender<()>| signal.send_replace(());
    match event {
        Ok(event) if !event.need_rescan() => {
            event.paths.iter().filter_map(|path| signals.get(path.file_name()?)).for_each(wake);
        }
        // Events were lost, so any bell may have rung.
        _ => signals.values().for_each(wake),
    }
}
