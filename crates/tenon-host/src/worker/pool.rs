//! The workers of one extension: started on first use, lent to one call at a time, and ended when idle.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tenon_model::limits::WORKERS;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::Worker;

pub(crate) struct Pool {
    places: Semaphore,
    idle: Arc<Mutex<Idle>>,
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
        Self { places: Semaphore::new(WORKERS), idle: Arc::default(), idle_limit }
    }

    /// Waits until fewer than [`WORKERS`] calls are under way.
    pub(crate) async fn place(&self) -> Option<SemaphorePermit<'_>> {
        self.places.acquire().await.ok()
    }

    /// The worker that was used last, so that the others can run out.
    pub(crate) fn take(&self) -> Option<Worker> {
        let mut idle = self.idle.lock();
        std::iter::from_fn(|| idle.workers.pop()).map(|(_, worker)| worker).find(Worker::is_ready)
    }

    pub(crate) fn give_back(&self, worker: Worker) {
        let mut idle = self.idle.lock();
        if worker.is_ready() && idle.workers.len() < WORKERS {
            idle.workers.push((Instant::now() + self.idle_limit, worker));
            if !std::mem::replace(&mut idle.is_watched, true) {
                tokio::spawn(end_idle_workers(Arc::downgrade(&self.idle)));
            }
        }
    }

    pub(crate) fn clear(&self) {
        self.idle.lock().workers.clear();
    }
}

async fn end_idle_workers(idle: Weak<Mutex<Idle>>) {
    let next_end = || {
        let idle = idle.upgrade()?;
        let mut idle = idle.lock();
        idle.workers.retain(|(end, _)| *end > Instant::now());
        idle.is_watched = !idle.workers.is_empty();
        idle.workers.first().map(|(end, _)| *end)
    };
    while let Some(end) = next_end() {
        tokio::time::sleep_until(end).await;
    }
}
