//! Shutdown signal handling.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// Returns a future that resolves on SIGTERM or SIGINT. The handlers are installed by this call, after which neither
/// signal terminates the process.
pub fn wait_for_shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
