//! The process's file descriptor limit.

use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

const MAX_OPEN_FILES: u64 = 65_536;

/// Size to which the descriptor table is grown at startup: the typical peak usage.
const RESERVED_FD_COUNT: usize = 16_384;

pub fn get_fd_limit() -> usize {
    getrlimit(Resource::RLIMIT_NOFILE).map_or(MAX_OPEN_FILES, |(soft_limit, _)| soft_limit.min(MAX_OPEN_FILES)) as usize
}

/// Raises the soft limit to the hard limit, up to `MAX_OPEN_FILES`. With the usual 1,024, a few hundred unresponsive
/// game servers could exhaust the descriptors.
pub fn raise_fd_limit() {
    let result = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(soft_limit, hard_limit)| {
        setrlimit(Resource::RLIMIT_NOFILE, soft_limit.max(hard_limit.min(MAX_OPEN_FILES)), hard_limit)
    });
    if let Err(error) = result {
        tracing::warn!(%error, "could not raise the open file limit (RLIMIT_NOFILE)");
    }
}

/// Grows the descriptor table in advance. Linux doubles it on demand, and each resize stalls every thread that opens a
/// socket for several milliseconds, just as connections to unresponsive servers accumulate.
pub fn reserve_fd_table() {
    let max_fd = get_fd_limit().min(RESERVED_FD_COUNT) - 1;
    // On failure, the table still grows on demand.
    let _ = fcntl(std::io::stderr(), FcntlArg::F_DUPFD_CLOEXEC(max_fd as i32)).and_then(nix::unistd::close);
}
