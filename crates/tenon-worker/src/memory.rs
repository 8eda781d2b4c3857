//! The memory limit. The engine's own limit throws, and code can catch that; this one ends the process.

use std::cell::Cell;
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};
use tenon_model::protocol::{Failure, Frame, FromWorker};

use crate::channel::Channel;

/// Counts what the engine allocates, and what the worker holds on to for the code.
pub(crate) struct Budget {
    limit: usize,
    used: Cell<usize>,
    channel: Rc<Channel>,
    /// Encoded beforehand, so that sending it takes no memory.
    last_words: Vec<u8>,
}

/// The engine's allocator.
pub(crate) struct Counting(pub(crate) Rc<Budget>);

impl Budget {
    pub(crate) fn new(limit: u64, channel: Rc<Channel>) -> Self {
        // No allocation can be larger than this, so sizes that pass the check cannot overflow further on.
        let limit = limit.min(isize::MAX as u64) as usize;
        let last_words = Frame::from(FromWorker::Failed { failure: Failure::OutOfMemory, spent: true });
        Self { limit, used: Cell::new(0), channel, last_words: last_words.encode().unwrap_or_default() }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    /// Does not return if the bytes do not fit.
    pub(crate) fn charge(&self, bytes: usize) {
        self.require(bytes);
        self.used.update(|used| used + bytes);
    }

    pub(crate) fn release(&self, bytes: usize) {
        self.used.update(|used| used - bytes);
    }

    fn require(&self, bytes: usize) {
        if self.used.get().saturating_add(bytes) > self.limit {
            self.end();
        }
    }

    #[cold]
    fn end(&self) -> ! {
        // If the host has gone there is nobody to tell.
        let _ = self.channel.write(&self.last_words);
        // SAFETY: `_exit` has no preconditions. Unlike `exit` it runs no handlers of the process that forked this one.
        unsafe { libc::_exit(0) }
    }
}

impl Counting {
    /// # Safety
    ///
    /// `block` is null, or has just come from [`RustAllocator`].
    unsafe fn count(&self, block: *mut u8) -> *mut u8 {
        if block.is_null() {
            self.0.end();
        }
        // SAFETY: the block is live, and is `RustAllocator`'s.
        self.0.charge(unsafe { RustAllocator::usable_size(block) });
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it as it is, so its guarantees carry over.
unsafe impl Allocator for Counting {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.0.require(size);
        // SAFETY: the block has just come from `RustAllocator`.
        unsafe { self.count(RustAllocator.alloc(size)) }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let total = count.saturating_mul(size).max(1);
        self.0.require(total);
        // SAFETY: the block has just come from `RustAllocator`.
        unsafe { self.count(RustAllocator.calloc(1, total)) }
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator's.
        unsafe {
            self.0.release(RustAllocator::usable_size(block));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of this allocator's.
        unsafe {
            self.0.release(RustAllocator::usable_size(block));
            self.0.require(size);
            self.count(RustAllocator.realloc(block, size))
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator's.
        unsafe { RustAllocator::usable_size(block) }
    }
}
