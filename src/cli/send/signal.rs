//! Lets a run end in good order at Ctrl-C or `kill`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use crate::cli::error::INTERRUPTED_EXIT_CODE;

/// How long a request that is under way may take to be answered.
const GRACE: Duration = Duration::from_secs(5);

/// Gives a flag that the first signal sets. If the process is still there after a second signal
/// or a few seconds, it ends after `last_words`.
pub(super) fn watch(last_words: impl FnOnce() + Send + 'static) -> io::Result<Arc<AtomicBool>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let (mut interrupt, mut terminate) = {
        let _context = runtime.enter();
        (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        )
    };
    let flag = Arc::new(AtomicBool::new(false));
    let raised = Arc::clone(&flag);
    std::thread::spawn(move || {
        let mut next_signal = async || {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        runtime.block_on(async {
            next_signal().await;
            raised.store(true, Ordering::SeqCst);
            let _ = tokio::time::timeout(GRACE, next_signal()).await;
        });
        last_words();
        std::process::exit(INTERRUPTED_EXIT_CODE.into());
    });
    Ok(flag)
}
