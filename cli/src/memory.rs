//! Asking whether memory can be had, before taking it.
//!
//! Linux grants more than it has and kills the process later, and most allocations abort it when they fail.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail};

/// Less than this is taken without asking, and so is kept spare.
const WORTH_ASKING: usize = 16 << 20;

/// What has been let through since the last time of asking. Nothing is known to be spare before the first.
static UNASKED: AtomicUsize = AtomicUsize::new(WORTH_ASKING - (1 << 20));

/// A refusal by [`require`].
#[derive(Debug)]
pub struct Shortage(String);

impl std::fmt::Display for Shortage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Fails unless the machine, the process's control groups and its `ulimit`s all have `bytes` to spare.
pub fn require(bytes: usize) -> Result<()> {
    if bytes < WORTH_ASKING && UNASKED.fetch_add(bytes, Relaxed) + bytes < WORTH_ASKING {
        return Ok(());
    }
    UNASKED.store(0, Relaxed);
    let wanted = bytes.saturating_add(WORTH_ASKING);
    if let Some(free) = free().filter(|&free| free < wanted as u64) {
        let free = free.saturating_sub(WORTH_ASKING as u64);
        bail!(Shortage(format!("needs {bytes} bytes of memory, but only {free} are free")));
    }
    // Nothing touches these pages, so they cost only their addresses.
    if memmap2::MmapMut::map_anon(wanted).is_err() {
        bail!(Shortage(format!("needs {bytes} bytes of memory, which is more than `ulimit` lets this process have")));
    }
    Ok(())
}

/// The same for several parts together.
pub fn require_all(parts: impl IntoIterator<Item = usize>) -> Result<()> {
    require(parts.into_iter().fold(0, usize::saturating_add))
}

/// A list of `items` that has its memory before they take theirs.
pub fn collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    require(items.len().saturating_mul(size_of::<T>()))?;
    let mut list = Vec::with_capacity(items.len());
    for item in items {
        list.push(item?);
    }
    Ok(list)
}

fn free() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let machine = (system.total_memory() > 0).then(|| system.available_memory() + system.free_swap());
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    machine.into_iter().chain(free_in_groups(Path::new("/sys/fs/cgroup"), &groups)).min()
}

/// The least that is left in `groups` and those above them. `sysinfo` looks only at the topmost.
fn free_in_groups(root: &Path, groups: &str) -> Option<u64> {
    let free_in = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (limit, usage) = match controllers {
            "" => ("memory.max", "anon "),
            "memory" => ("memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let left = |group: &Path| {
            let read = |file| std::fs::read_to_string(root.join(controllers).join(group).join(file)).ok();
            let limit: u64 = read(limit)?.trim().parse().ok()?;
            let used = read("memory.stat")?.lines().find_map(|line| line.strip_prefix(usage)?.parse().ok())?;
            Some(limit.saturating_sub(used))
        };
        Path::new(group).ancestors().filter_map(left).min()
    };
    groups.lines().filter_map(free_in).min()
}

#[cfg(test)]
mod tests {
    use super::free_in_groups;

    #[test]
    fn the_tightest_control_group_counts() {
        let root = tempfile::tempdir().unwrap();
        for (group, file, limit) in [
            ("user", "memory.max", "1000\n"),
            ("user/job", "memory.max", "max\n"),
            ("memory", "memory.limit_in_bytes", "700\n"),
        ] {
            let folder = root.path().join(group);
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(file), limit).unwrap();
            std::fs::write(folder.join("memory.stat"), "file 5\nanon 100\ntotal_rss 200\n").unwrap();
        }
        assert_eq!(free_in_groups(root.path(), "0::/user/job\n"), Some(900));
        assert_eq!(free_in_groups(root.path(), "4:memory:/unseen/here\n1:cpu:/\n0::/user\n"), Some(500));
        assert_eq!(free_in_groups(root.path(), "0::/\n"), None);
    }
}
