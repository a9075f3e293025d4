//! The budget of a service that was given none.

use std::fs::read_to_string;

use crate::limits::MIB;

/// Enough for the largest catalog or import that the interface allows.
const MOST_BYTES: usize = 1_536 * MIB;

/// Each file in which Linux states a limit, the text before the number, and the number's unit in bytes.
const LIMITS: [(&str, &str, usize); 4] = [
    ("/sys/fs/cgroup/memory.max", "", 1),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1),
    ("/proc/self/limits", "Max data size", 1),
    ("/proc/meminfo", "MemTotal:", 1_024),
];

/// Caches grow until the budget is full, so it must fit the container, `ulimit -d` and the machine.
pub(super) fn bytes() -> usize {
    let limits = LIMITS.iter().filter_map(|&(path, label, unit)| {
        number_after(label, &read_to_string(path).ok()?)?.checked_mul(unit)
    });
    within(limits)
}

/// A third is left for the allocator, the threads and the connections.
fn within(limits: impl Iterator<Item = usize>) -> usize {
    limits
        .map(|limit| limit / 3 * 2)
        .fold(MOST_BYTES, usize::min)
}

/// Returns `None` for `max` and `unlimited`.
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
        assert_eq!(number_after("", "1073741824\n"), Some(1 << 30));
        assert_eq!(number_after("", "max\n"), None);
    }
}
