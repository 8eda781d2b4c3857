//! The workers of one extension: started on first use, lent to one call at a time, and ended when idle.

use std::time::Duration;

use parking_lot::Mutex;
use tenon_model::limits::WORKERS;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::Worker;

pub(crate) struct Pool {
    places: Semaphore,
    idle: Mutex<Idle>,
    idle_limit: Duration,
}

#[derive(Default)]
struct Idle {
    /// Each with the time at which it is to end, the soonest first.
    workers: Vec<(Instant, Worker)>,
    is_watched: bool,
}

impl Pool {
    pub(crate) fn new(idle_limit: Duration) -> Self {
        Self { places: Semaphore::new(WORKERS), idle: Mutex::default(), idle_limit }
    }

    /// Waits until fewer than [`WORKERS`] calls are under way.
    pub(crate) async fn place(&self) -> Option<SemaphorePermit<'_>> {
        self.places.acquire().await.ok()
    }

    pub(crate) fn idle(&self) -> usize {
        self.idle.lock().workers.len()
    }

    /// The worker that was used last, so that the others can run out.
    pub(crate) fn take(&self) -> Option<Worker> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.workers.pop()).map(|(_, worker)| worker).find(Worker::is_ready)
    }

    /// Says whether the caller has to start asking for [`Self::take_expired`].
    pub(crate) fn give_back(&self, worker: Worker) -> bool {
        if !worker.is_ready() {
            return false;
        }
        let mut idle = self.idle.lock();
        idle.workers.push((Instant::now() + self.idle_limit, worker));
        !std::mem::replace(&mut idle.is_watched, true)
    }

    /// The workers that have been idle for too long, and when to ask again, if at all.
    pub(crate) fn take_expired(&self) -> (Vec<Worker>, Option<Instant>) {
        let (mut idle, now) = (self.idle.lock(), Instant::now());
        let expired = idle.workers.extract_if(.., |(end, _)| *end <= now).map(|(_, worker)| worker).collect();
        idle.is_watched = !idle.workers.is_empty();
        (expired, idle.workers.first().map(|(end, _)| *end))
    }
}
