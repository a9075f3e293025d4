//! Where a body is kept while it arrives.

use std::io;

use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};

use crate::limits::MIB;

/// The most that is kept in memory of a body that may yet prove too large.
const UNANNOUNCED_BYTES: usize = MIB;

pub(super) struct Holding {
    /// What came after that which is in the file.
    latest: Vec<u8>,
    file: Option<File>,
    filed_bytes: usize,
    may_file: bool,
}

impl Holding {
    /// For a body whose length was announced, and so is known to be within its limit.
    pub(super) fn in_memory(capacity: usize) -> Self {
        Self {
            latest: Vec::with_capacity(capacity),
            file: None,
            filed_bytes: 0,
            may_file: false,
        }
    }

    /// For a body of unknown length. Most of a long one waits in a file with no name.
    pub(super) fn spilling_to_disk() -> Self {
        Self {
            may_file: true,
            ..Self::in_memory(0)
        }
    }

    pub(super) fn len(&self) -> usize {
        self.filed_bytes + self.latest.len()
    }

    pub(super) async fn push(&mut self, piece: &[u8]) -> io::Result<()> {
        self.latest.extend_from_slice(piece);
        if self.may_file && self.latest.len() > UNANNOUNCED_BYTES {
            // Boxed, so that the future of every small request does not grow by it.
            Box::pin(self.file_latest()).await?;
        }
        Ok(())
    }

    async fn file_latest(&mut self) -> io::Result<()> {
        if self.file.is_none() {
            let made = tokio::task::spawn_blocking(tempfile::tempfile).await?;
            self.file = made.ok().map(File::from_std);
        }
        let Some(file) = &mut self.file else {
            // A read-only container has nowhere to write, and the body's limit still holds.
            self.may_file = false;
            return Ok(());
        };
        file.write_all(&self.latest).await?;
        self.filed_bytes += self.latest.len();
        self.latest.clear();
        Ok(())
    }

    pub(super) async fn into_whole(self) -> io::Result<Vec<u8>> {
        let bytes = self.len();
        let Some(mut file) = self.file else {
            return Ok(self.latest);
        };
        let read_back = async move {
            // Writes finish in the background, and this is where a failed one shows.
            file.flush().await?;
            file.rewind().await?;
            let mut whole = vec![0; bytes];
            let (filed, latest) = whole.split_at_mut(self.filed_bytes);
            file.read_exact(filed).await?;
            latest.copy_from_slice(&self.latest);
            Ok(whole)
        };
        Box::pin(read_back).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_body_of_unknown_length_waits_on_disk_and_comes_back_whole() {
        for bytes in [0, MIB, MIB + 1, 5 * MIB + 17] {
            let body: Vec<u8> = (0..bytes).map(|n| (n % 251) as u8).collect();
            let mut holding = Holding::spilling_to_disk();
            for piece in body.chunks(100_003) {
                holding.push(piece).await.unwrap();
                assert!(holding.latest.len() <= UNANNOUNCED_BYTES);
            }
            assert_eq!(holding.len(), bytes);
            assert!(holding.into_whole().await.unwrap() == body, "{bytes}");
        }
    }

    #[tokio::test]
    async fn a_write_that_failed_is_not_taken_for_the_body() {
        let unwritable = std::fs::File::open("/dev/zero").unwrap();
        let mut holding = Holding::spilling_to_disk();
        holding.file = Some(File::from_std(unwritable));
        let pushed = holding.push(&vec![1; MIB + 1]).await;
        assert!(pushed.is_err() || holding.into_whole().await.is_err());
    }
}
