//! Lets a run end in good order at Ctrl-C, at `kill`, or when its terminal goes.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use crate::console::error::INTERRUPTED_EXIT_CODE;

/// How long a request that is under way may take to be answered.
const GRACE: Duration = Duration::from_secs(5);

/// Returns a flag that the first signal sets. If the process is still there after a second signal
/// or a few seconds, it ends after `on_exit`.
pub(super) fn watch(on_exit: impl FnOnce() + Send + 'static) -> io::Result<Arc<AtomicBool>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let context = runtime.enter();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = if ignores_hangup() {
        None
    } else {
        Some(signal(SignalKind::hangup())?)
    };
    drop(context);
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
            // A terminal that closes can bring two hangups, so one never counts as the second signal.
            tokio::select! {
                () = next_signal() => {}
                Some(()) = async { hangup.as_mut()?.recv().await } => {}
            }
            raised.store(true, Ordering::SeqCst);
            let _ = tokio::time::timeout(GRACE, next_signal()).await;
        });
        on_exit();
        std::process::exit(INTERRUPTED_EXIT_CODE.into());
    });
    Ok(flag)
}

/// Whether the process was started with SIGHUP ignored, as by `nohup`. A handler would undo that.
///
/// `sigaction` would need `unsafe`. Linux shows the answer in /proc; elsewhere a child, which
/// inherits it, shows it by surviving the signal.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) {
        // SIGHUP is signal 1, the lowest bit.
        return u128::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & 1 == 1);
    }
    let child = Command::new("/bin/sh")
        .args(["-c", "kill -HUP $$"])
        .output();
    child.is_ok_and(|child| child.status.success())
}
