//! Entry point of the `votestone` binary.

use std::cell::Cell;
use std::process::ExitCode;
use std::time::{Duration, Instant};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MEMORY_RELEASE_INTERVAL: Duration = Duration::from_secs(5);

fn main() -> std::io::Result<ExitCode> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().on_thread_park(release_free_memory).build()?;
    Ok(runtime.block_on(votestone::cli::run_cli()))
}

/// Returns this thread's free memory to the operating system, at most once per `MEMORY_RELEASE_INTERVAL`. mimalloc
/// retains a thread's freed memory until the thread is busy again, so an idle process would otherwise stay at its peak
/// size. A worker thread that is never woken still retains its own free memory.
fn release_free_memory() {
    thread_local!(static LAST_RELEASE_AT: Cell<Instant> = Cell::new(Instant::now()));
    if LAST_RELEASE_AT.get().elapsed() > MEMORY_RELEASE_INTERVAL {
        mimalloc::collect(true);
        LAST_RELEASE_AT.set(Instant::now());
    }
}
