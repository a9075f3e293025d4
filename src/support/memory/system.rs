//! How much memory the system lets this process use, and the default budget that follows from it.

use std::fs::read_to_string;
use std::path::Path;

use crate::limits::MIB;

/// Enough for the largest catalog or import that the interface allows.
const MOST_BYTES: usize = 1_536 * MIB;

/// Each file in which Linux states a limit, the text before the number, and the number's unit in bytes.
const LIMITS: [(&str, &str, usize); 2] = [
    ("/proc/self/limits", "Max data size", 1),
    ("/proc/meminfo", "MemTotal:", 1_024),
];

/// Caches grow until the budget is full, so it must fit the container, `ulimit -d` and the machine.
pub(super) fn default_budget() -> usize {
    let limits = LIMITS.iter().filter_map(|&(path, label, unit)| {
        number_after(label, &read_to_string(path).ok()?)?.checked_mul(unit)
    });
    let of_cgroup = cgroup_limit().and_then(|bytes| usize::try_from(bytes).ok());
    within(limits.chain(of_cgroup))
}

/// The limit of this process's container or systemd unit, in bytes.
pub(crate) fn cgroup_limit() -> Option<u64> {
    let own_groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    lowest_limit(Path::new("/sys/fs/cgroup"), &own_groups)
}

/// The lowest limit on this process's control group or on one above it, in either version.
fn lowest_limit(root: &Path, own_groups: &str) -> Option<u64> {
    let mut files = Vec::new();
    for line in own_groups.lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("", "memory.max", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                ("memory", "memory.limit_in_bytes", group)
            }
            _ => continue,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        files.extend(groups.map(|group| root.join(mount).join(group).join(file)));
    }
    // A group with no limit says `max`, which does not parse.
    let limit = |file| read_to_string(file).ok()?.trim().parse().ok();
    files.into_iter().filter_map(limit).min()
}

/// A third is left for the allocator, the threads and the connections.
fn within(limits: impl Iterator<Item = usize>) -> usize {
    limits
        .map(|limit| limit / 3 * 2)
        .fold(MOST_BYTES, usize::min)
}

/// Returns `None` for `unlimited`.
fn number_after(label: &str, text: &str) -> Option<usize> {
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_two_thirds_of_the_lowest_limit_at_most() {
        assert_eq!(within([].into_iter()), 1_536 * MIB);
        assert_eq!(within([3_072 * MIB].into_iter()), 1_536 * MIB);
        assert_eq!(within([3_072 * MIB, 384 * MIB].into_iter()), 256 * MIB);
    }

    #[test]
    fn limits_are_read_as_linux_writes_them() {
        let limits =
            "Max file size  unlimited  unlimited  bytes\nMax data size  512  1024  bytes\n";
        assert_eq!(number_after("Max data size", limits), Some(512));
        assert_eq!(number_after("Max file size", limits), None);
        assert_eq!(
            number_after("MemTotal:", "MemTotal:  1024 kB\n"),
            Some(1_024)
        );
    }

    #[test]
    #[cfg(feature = "cli")]
    fn the_lowest_limit_of_the_enclosing_groups_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "700\n"),
            ("memory.max", "900\n"),
            ("memory/memory.limit_in_bytes", "300\n"),
        ] {
            let file = root.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, limit).unwrap();
        }
        let limit = |groups| lowest_limit(root.path(), groups);
        assert_eq!(limit("0::/a/b\n"), Some(700));
        assert_eq!(limit("0::/\n"), Some(900));
        assert_eq!(limit("5:cpu:/x\n4:memory:/docker/id\n"), Some(300));
        assert_eq!(limit("4:cpu,memory:/\n"), Some(300));
        assert_eq!(limit(""), None);
    }
}
