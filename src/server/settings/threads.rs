//! How many threads serve requests.

use std::num::NonZero;

use super::Settings;
use crate::redis::routing::is_local;

impl Settings {
    pub(crate) fn thread_count(&self) -> usize {
        let cores = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        self.threads
            .unwrap_or_else(|| default_count(cores, &self.redis_url).get())
    }
}

/// One for each core, less one for a Redis on this machine: every request waits for Redis's
/// single thread, so taking its core slows them all.
fn default_count(cores: NonZero<usize>, redis_urls: &[String]) -> NonZero<usize> {
    // With no URL it is the private Redis.
    let left_to_redis = usize::from(redis_urls.iter().all(|url| is_local(url)));
    NonZero::new(cores.get() - left_to_redis).unwrap_or(cores)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(cores: usize, urls: &[&str]) -> usize {
        let urls: Vec<String> = urls.iter().map(|&url| url.to_owned()).collect();
        default_count(NonZero::new(cores).unwrap(), &urls).get()
    }

    #[test]
    fn a_core_is_left_only_to_a_redis_on_this_machine() {
        assert_eq!(count(4, &[]), 3);
        assert_eq!(count(1, &[]), 1);
        for url in [
            "unix:///run/redis.sock",
            "redis://:secret@localhost/2",
            "rediss://127.0.0.1:6380",
            "redis://[::1]:6379",
        ] {
            assert_eq!(count(4, &[url]), 3, "{url}");
        }
        assert_eq!(count(4, &["redis://redis:6379"]), 4);
        assert_eq!(count(4, &["redis://localhost", "redis://192.0.2.1"]), 4);
    }
}
