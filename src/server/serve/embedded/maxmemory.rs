//! Choosing the private Redis's `maxmemory`, so that it refuses writes before the system kills it.

use std::fs;
use std::path::Path;

use rlimit::Resource;

/// The limit for a Redis that has loaded `used` bytes, on a machine that has `physical`.
pub(super) fn choose(physical: u64, used: u64) -> u64 {
    let own_groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let container = container_limit(Path::new("/sys/fs/cgroup"), &own_groups);
    let available = physical.min(container.unwrap_or(u64::MAX));
    // Redis inherits these limits, and has them to itself.
    let per_process = [Resource::DATA, Resource::AS].map(|limit| limit.get_soft().ok());
    let per_process = per_process.into_iter().flatten().min();
    share(available, per_process.unwrap_or(u64::MAX), used)
}

/// Half of the memory, which leaves room for the service and for rewriting the append-only file.
/// Data that is already near that gets a quarter more than it has, up to four fifths of the memory.
fn share(available: u64, per_process: u64, used: u64) -> u64 {
    let wanted = (available / 2).max(used.saturating_add(used / 4));
    wanted.min(available.min(per_process) / 5 * 4)
}

/// The lowest limit on this process's control group or on one above it, in either version.
fn container_limit(root: &Path, own_groups: &str) -> Option<u64> {
    let mut files = Vec::new();
    for line in own_groups.lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("", "memory.max", group),
            [_, "memory", group] => ("memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        files.extend(groups.map(|group| root.join(mount).join(group).join(file)));
    }
    // A group with no limit says `max`, which does not parse.
    let limit = |file| fs::read_to_string(file).ok()?.trim().parse().ok();
    files.into_iter().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_half_of_the_memory_unless_the_data_needs_more() {
        let limits = [0, 400, 600, 900].map(|used| share(1_000, u64::MAX, used));
        assert_eq!(limits, [500, 500, 750, 800]);
        assert_eq!(share(1_000, 100, 0), 80);
    }

    #[test]
    fn the_lowest_limit_of_the_enclosing_groups_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "700\n"),
            ("memory.max", "900\n"),
            ("memory/memory.limit_in_bytes", "300\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        let limit = |groups| container_limit(root.path(), groups);
        assert_eq!(limit("0::/a/b\n"), Some(700));
        assert_eq!(limit("0::/\n"), Some(900));
        assert_eq!(limit("5:cpu:/x\n4:memory:/docker/id\n"), Some(300));
        assert_eq!(limit(""), None);
    }
}
