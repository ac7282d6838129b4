//! Handles one connection to the fake receiver: fault injection, the greeting and each plugin's read behaviour.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::validate::{self, PluginError, V1_BLOCK_BYTES};
use super::{FaultMode, PluginKind, ReceivedVote, ReceiverState, generate_token};
use crate::fakes::lock_state;
use crate::minecraft::votifier::wire::{MAX_V2_BODY_BYTES, V2_MAGIC};

const OK_RESPONSE: &str = "{\"status\":\"ok\"}\r\n";
const VOTIFIER_PLUS_READ_TIMEOUT: Duration = Duration::from_secs(2);
/// How long to keep a v1 connection open when not responding. A v1 sender half-closes right after its write, so EOF
/// does not show that it has disconnected.
const V1_CLOSE_DELAY: Duration = Duration::from_mins(2);

/// Counts a connection in `open_connection_count` until dropped.
struct ConnectionGuard(Arc<Mutex<ReceiverState>>);

impl ConnectionGuard {
    fn new(shared_state: Arc<Mutex<ReceiverState>>) -> Self {
        let mut state = lock_state(&shared_state);
        state.connection_times.push(Instant::now());
        state.open_connection_count += 1;
        state.peak_connection_count = state.peak_connection_count.max(state.open_connection_count);
        drop(state);
        Self(shared_state)
    }
}

impl Drop for ConnectionGuard {
    fn drop(&mut self) {
        lock_state(&self.0).open_connection_count -= 1;
    }
}

pub(super) async fn serve_connection(
    mut stream: TcpStream,
    plugin: PluginKind,
    state: Arc<Mutex<ReceiverState>>,
) -> io::Result<()> {
    let fault_mode = lock_state(&state).fault_mode;
    let connection_guard = ConnectionGuard::new(state.clone());
    match fault_mode {
        FaultMode::Healthy | FaultMode::NoResponse => {}
        FaultMode::DelayedGreeting(delay) => sleep(delay).await,
        FaultMode::Down | FaultMode::CloseOnAccept => return Ok(()),
        FaultMode::NoGreeting => return wait_for_close(&mut stream).await,
        FaultMode::SlowEndlessGreeting => {
            return stream_endless_greeting(&mut stream, b"x", Duration::from_millis(250)).await;
        }
        FaultMode::FastEndlessGreeting => {
            return stream_endless_greeting(&mut stream, &[b'x'; 16 * 1024], Duration::ZERO).await;
        }
    }

    let challenge = generate_token();
    let greeting = match plugin {
        PluginKind::NuVotifier | PluginKind::VotifierPlus => format!("VOTIFIER 2 {challenge}\n"),
        PluginKind::VotifierPlusV1 => "VOTIFIER 1\n".to_owned(),
        PluginKind::Classic => "VOTIFIER 1.9\n".to_owned(),
    };
    stream.write_all(greeting.as_bytes()).await?;

    let message = read_message(&mut stream, plugin).await?;
    if message.is_empty() {
        return Ok(());
    }
    let is_v2 = looks_like_v2(&message, plugin);
    let vote_result = if is_v2 {
        validate::validate_v2(&message, plugin, &challenge, &lock_state(&state).tokens)
    } else {
        validate::validate_v1(&message, plugin)
    };
    let vote_result = vote_result.map(|vote| validate::truncate_username(vote, plugin));
    let response = build_response(plugin, is_v2, &vote_result).filter(|_| fault_mode != FaultMode::NoResponse);
    lock_state(&state).votes.extend(vote_result);

    let Some(response) = response else {
        wait_for_close(&mut stream).await?;
        drop(connection_guard);
        sleep(if is_v2 { Duration::ZERO } else { V1_CLOSE_DELAY }).await;
        return Ok(());
    };
    // Decrement the count before responding, because the sender may then open its next connection immediately.
    drop(connection_guard);
    stream.write_all(response.as_bytes()).await
}

/// Returns the text to write before closing, or `None` to leave the socket open.
fn build_response(plugin: PluginKind, is_v2: bool, vote_result: &Result<ReceivedVote, PluginError>) -> Option<String> {
    match (plugin, vote_result) {
        (PluginKind::Classic, Err(_)) => None,
        (PluginKind::NuVotifier, Ok(_)) if is_v2 => Some(OK_RESPONSE.to_owned()),
        (PluginKind::NuVotifier, Err(error)) if is_v2 => Some(error.to_response()),
        (PluginKind::VotifierPlus | PluginKind::VotifierPlusV1, Ok(vote)) if vote.timestamp != "TestVote" => {
            Some(OK_RESPONSE.to_owned())
        }
        _ => Some(String::new()),
    }
}

fn looks_like_v2(message: &[u8], plugin: PluginKind) -> bool {
    match plugin {
        PluginKind::Classic => false,
        PluginKind::NuVotifier => message.starts_with(&V2_MAGIC),
        PluginKind::VotifierPlus | PluginKind::VotifierPlusV1 => {
            message.starts_with(&V2_MAGIC) || message.starts_with(b"{")
        }
    }
}

async fn read_message(stream: &mut TcpStream, plugin: PluginKind) -> io::Result<Vec<u8>> {
    let mut message = Vec::with_capacity(4096);
    if matches!(plugin, PluginKind::VotifierPlus | PluginKind::VotifierPlusV1) {
        timeout(VOTIFIER_PLUS_READ_TIMEOUT, stream.read_buf(&mut message)).await??;
    } else {
        stream.read_buf(&mut message).await?;
    }
    while is_incomplete(&message, plugin) && stream.read_buf(&mut message).await? > 0 {}
    Ok(message)
}

/// Whether `plugin` would read again. Classic Votifier reads once. VotifierPlus ignores a v2 frame's length and stops
/// at the first pause.
fn is_incomplete(message: &[u8], plugin: PluginKind) -> bool {
    match (plugin, message) {
        (PluginKind::Classic, _) => false,
        _ if !looks_like_v2(message, plugin) => message.len() < V1_BLOCK_BYTES,
        (PluginKind::NuVotifier, [_, _, high, low, body @ ..]) => {
            (body.len() + 1..=MAX_V2_BODY_BYTES).contains(&usize::from(u16::from_be_bytes([*high, *low])))
        }
        _ => plugin == PluginKind::NuVotifier,
    }
}

async fn wait_for_close(stream: &mut TcpStream) -> io::Result<()> {
    tokio::io::copy(stream, &mut tokio::io::sink()).await.map(drop)
}

async fn stream_endless_greeting(stream: &mut TcpStream, chunk: &[u8], interval: Duration) -> io::Result<()> {
    stream.write_all(b"VOTIFIER 2 ").await?;
    loop {
        stream.write_all(chunk).await?;
        sleep(interval).await;
    }
}
