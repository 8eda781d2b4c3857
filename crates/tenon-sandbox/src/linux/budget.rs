//! A budget for this process and all below it. It is kept by measuring, since an ordinary user may have no cgroup.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::Resource;

use super::process::limit;

#[derive(Clone, Copy)]
pub struct Budget {
    pub memory_bytes: u64,
    pub processes: usize,
    pub disk_bytes: u64,
}

#[derive(Clone, Copy)]
pub enum Excess {
    Memory,
    Processes,
    Disk,
}

const MEMORY_INTERVAL: Duration = Duration::from_millis(50);
const DISK_INTERVAL: Duration = Duration::from_millis(250);
const LOWEST_PRIORITY: i32 = 19;
/// What a file or folder counts for at least, so that a great many empty ones are over the budget too.
const ENTRY_BYTES: u64 = 4096;

impl Budget {
    /// Has other threads watch the process tree and `folder`, and call `end` once either is over the budget.
    ///
    /// From here on the calling thread, and all that it starts, come last for the processor and first when memory runs out.
    pub fn impose(self, folder: PathBuf, end: impl Fn(Excess) + Clone + Send + 'static) -> std::io::Result<()> {
        watch(MEMORY_INTERVAL, move || self.excess_of_tree(), end.clone())?;
        watch(DISK_INTERVAL, move || holds_more(&folder, self.disk_bytes).then_some(Excess::Disk), end)?;
        limit(Resource::Fsize, self.disk_bytes)?;
        _ = fs::write("/proc/self/oom_score_adj", "1000");
        // On Linux a priority belongs to one thread, so those that watch keep theirs.
        Ok(rustix::process::setpriority_process(None, LOWEST_PRIORITY)?)
    }

    fn excess_of_tree(self) -> Option<Excess> {
        let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
        for id in numbered_entries("/proc") {
            parent_of(id).into_iter().for_each(|parent| children.entry(parent).or_default().push(id));
        }
        let (mut pending, mut processes, mut bytes) = (vec![std::process::id()], 0, 0);
        while let Some(id) = pending.pop() {
            pending.extend(children.remove(&id).unwrap_or_default());
            (processes, bytes) = (processes + 1, bytes + memory_of(id));
        }
        (bytes > self.memory_bytes)
            .then_some(Excess::Memory)
            .or((processes > self.processes).then_some(Excess::Processes))
    }
}

fn watch(
    interval: Duration,
    measure: impl Fn() -> Option<Excess> + Send + 'static,
    end: impl Fn(Excess) + Send + 'static,
) -> std::io::Result<()> {
    let watching = move || {
        loop {
            std::thread::sleep(interval);
            if let Some(excess) = measure() {
                return end(excess);
            }
        }
    };
    std::thread::Builder::new().spawn(watching).map(drop)
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn parent_of(id: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{id}/stat")).ok()?;
    // The second field is the process's name, in parentheses, and may hold anything.
    str::from_utf8(status.rsplit(|byte| *byte == b')').next()?).ok()?.split_whitespace().nth(1)?.parse().ok()
}

/// Without the pages of files, which the kernel can take back. A main thread that has ended shows none, so each is tried.
fn memory_of(id: u32) -> u64 {
    let of_thread = |thread: u32| {
        let status = fs::read(format!("/proc/{id}/task/{thread}/status")).ok()?;
        let kibibytes = |line: &str| {
            let (_, size) = line.split_once(':').filter(|it| ["RssAnon", "RssShmem", "VmSwap"].contains(&it.0))?;
            size.split_whitespace().next()?.parse::<u64>().ok()
        };
        String::from_utf8_lossy(&status).lines().filter_map(kibibytes).reduce(|sum, size| sum + size)
    };
    numbered_entries(&format!("/proc/{id}/task")).find_map(of_thread).unwrap_or(0) * 1024
}

fn holds_more(folder: &Path, most: u64) -> bool {
    let (mut pending, mut bytes) = (vec![folder.to_owned()], 0);
    while let Some(folder) = pending.pop().filter(|_| bytes <= most) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            bytes += ENTRY_BYTES.max(metadata.blocks() * 512);
            pending.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    bytes > most
}
