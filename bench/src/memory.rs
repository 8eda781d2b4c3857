//! The memory of a process and all its descendants, in bytes, from `/proc`.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use crate::Result;
use crate::subject::Process;

const SAMPLING: Duration = Duration::from_millis(5);

/// The size now, and the name of its measure. In the proportional set size, a page that processes share counts once.
/// Only root may read that of a confined process; anyone else gets the resident size, which counts it in each.
pub(crate) fn held(root: u32) -> Result<(f64, &'static str)> {
    let total = |file, label| tree(root).into_iter().map(|pid| field(pid, file, label)).sum::<Option<f64>>();
    let size = total("smaps_rollup", "Pss:").zip(Some("PSS")).or_else(|| total("status", "VmRSS:").zip(Some("RSS")));
    Ok(size.ok_or("a process ended while its memory was read")?)
}

/// Waits for a process to succeed, and gives the sum of the peak resident sizes in its tree. The kernel keeps each
/// peak, so sampling can miss only what a process gains in its last moments.
pub(crate) fn peak(process: &mut Process) -> Result<f64> {
    let mut peaks = HashMap::new();
    while process.child.try_wait()?.is_none() {
        peaks.extend(
            tree(process.child.id()).into_iter().filter_map(|pid| Some((pid, field(pid, "status", "VmHWM:")?))),
        );
        std::thread::sleep(SAMPLING);
    }
    process.finish()?;
    if peaks.is_empty() { Err("the process ended before its memory was read".into()) } else { Ok(peaks.values().sum()) }
}

/// Goes by each process's parent, since not every kernel lists a process's children.
pub(crate) fn tree(root: u32) -> Vec<u32> {
    let pids =
        fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u32)> = pids.filter_map(|pid| Some((pid, living_parent(pid)?))).collect();
    let (mut found, mut next) = (vec![root], 0);
    while let Some(&current) = found.get(next) {
        found.extend(parents.iter().filter(|(_, parent)| *parent == current).map(|(pid, _)| pid));
        next += 1;
    }
    found
}

/// None for a zombie, which holds no memory.
fn living_parent(pid: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut after_name = stat.rsplit_once(')')?.1.split_whitespace();
    after_name.next().filter(|state| *state != "Z")?;
    after_name.next()?.parse().ok()
}

fn field(pid: u32, file: &str, label: &str) -> Option<f64> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    let kibibytes: f64 =
        text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0)
}
