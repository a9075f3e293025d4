//! Choosing the private Redis's `maxmemory`, so that it refuses writes before the system kills it.

use rlimit::Resource;

use crate::support::memory::cgroup_limit;

/// The limit for a Redis that has loaded `used` bytes, on a machine that has `physical`.
pub(super) fn choose(physical: u64, used: u64) -> u64 {
    let available = physical.min(cgroup_limit().unwrap_or(u64::MAX));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_half_of_the_memory_unless_the_data_needs_more() {
        let limits = [0, 400, 600, 900].map(|used| share(1_000, u64::MAX, used));
        assert_eq!(limits, [500, 500, 750, 800]);
        assert_eq!(share(1_000, 100, 0), 80);
    }
}
