//! What the current job is waiting for: its timers, and its requests to the host.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Instant;

use tenon_model::limits::REQUESTS_UNDER_WAY;
use tenon_model::protocol::FromWorker;

use crate::channel::{Channel, Closed};
use crate::memory::Budget;

/// One place stays free for a synchronous request, which cannot wait for others to be answered.
const MOST_UNDER_WAY: usize = REQUESTS_UNDER_WAY - 1;

pub(super) struct Agenda {
    channel: Rc<Channel>,
    budget: Rc<Budget>,
    timers: RefCell<Timers>,
    under_way: RefCell<Vec<u64>>,
    /// Encoded frames by id, which is the order in which they were made. They count as the code's memory.
    queued: RefCell<BTreeMap<u64, Vec<u8>>>,
}

#[derive(Default)]
struct Timers {
    in_order: BTreeSet<(Instant, u64)>,
    due: BTreeMap<u64, Instant>,
}

impl Agenda {
    pub(super) fn new(channel: Rc<Channel>, budget: Rc<Budget>) -> Self {
        let (timers, under_way, queued) = Default::default();
        Self { channel, budget, timers, under_way, queued }
    }

    pub(super) fn set_timer(&self, id: u64, due: Instant) {
        self.clear_timer(id);
        let mut timers = self.timers.borrow_mut();
        timers.in_order.insert((due, id));
        timers.due.insert(id, due);
    }

    pub(super) fn clear_timer(&self, id: u64) {
        let mut timers = self.timers.borrow_mut();
        if let Some(due) = timers.due.remove(&id) {
            timers.in_order.remove(&(due, id));
        }
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        self.timers.borrow().in_order.first().map(|(due, _)| *due)
    }

    pub(super) fn take_timer(&self) -> Option<u64> {
        let (_, id) = *self.timers.borrow().in_order.first()?;
        self.clear_timer(id);
        Some(id)
    }

    /// Sends the request now, or when its turn comes.
    pub(super) fn request(&self, id: u64, frame: Vec<u8>) -> Result<(), Closed> {
        if self.under_way.borrow().len() < MOST_UNDER_WAY {
            self.under_way.borrow_mut().push(id);
            return self.channel.write(&frame);
        }
        self.budget.charge(frame.len());
        self.queued.borrow_mut().insert(id, frame);
        Ok(())
    }

    pub(super) fn awaits_host(&self) -> bool {
        !self.under_way.borrow().is_empty()
    }

    /// Gives the request's place to the next in the queue, and says whether the answer is still wanted.
    pub(super) fn answered(&self, id: u64) -> Result<bool, Closed> {
        let Some(place) = self.under_way.borrow().iter().position(|known| *known == id) else {
            return Ok(false);
        };
        self.under_way.borrow_mut().swap_remove(place);
        let next = self.queued.borrow_mut().pop_first();
        if let Some((id, frame)) = next {
            self.budget.release(frame.len());
            self.request(id, frame)?;
        }
        Ok(true)
    }

    /// The host hears of it only if it has heard of the request.
    pub(super) fn abandon(&self, id: u64) -> Result<(), Closed> {
        if let Some(frame) = self.queued.borrow_mut().remove(&id) {
            self.budget.release(frame.len());
        }
        if self.under_way.borrow().contains(&id) {
            self.channel.send(FromWorker::Abandon { id })?;
            self.answered(id)?;
        }
        Ok(())
    }

    pub(super) fn clear(&self) {
        self.timers.take();
        self.under_way.take();
        self.budget.release(self.queued.take().values().map(Vec::len).sum());
    }
}
