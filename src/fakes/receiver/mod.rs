//! A fake Votifier receiver that validates votes as the real plugins do, with fault injection.

mod connection;
mod validate;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::listener::PausableListener;
use super::{ANY_LOOPBACK_PORT, lock_state};

const DEFAULT_SERVICE: &str = "default";

/// The plugin to emulate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginKind {
    NuVotifier,
    /// VotifierPlus with tokens enabled.
    VotifierPlus,
    /// VotifierPlus with its default configuration: tokens disabled.
    VotifierPlusV1,
    Classic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FaultMode {
    #[default]
    Healthy,
    /// Closes open connections and refuses new ones. The port stays reserved.
    Down,
    /// Accepts the connection, and closes it before the greeting.
    CloseOnAccept,
    /// Accepts the connection and never sends a greeting, like a game port.
    NoGreeting,
    /// Reads and records the vote, but never responds.
    NoResponse,
    /// Sends the greeting after this delay.
    DelayedGreeting(Duration),
    /// Sends an unterminated greeting, one byte every 250 ms.
    SlowEndlessGreeting,
    /// Sends an unterminated greeting as fast as possible.
    FastEndlessGreeting,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReceivedVote {
    pub service: String,
    pub username: String,
    pub address: String,
    pub timestamp: String,
    pub uuid: Option<String>,
    pub received_at: Instant,
}

/// Stops when dropped.
pub struct FakeReceiver {
    listener: PausableListener,
    state: Arc<Mutex<ReceiverState>>,
}

#[derive(Default)]
struct ReceiverState {
    fault_mode: FaultMode,
    /// Keyed by service name.
    tokens: HashMap<String, String>,
    votes: Vec<ReceivedVote>,
    connection_times: Vec<Instant>,
    open_connection_count: usize,
    peak_connection_count: usize,
}

impl FakeReceiver {
    /// Listens on a free port of 127.0.0.1.
    pub async fn start_server(plugin: PluginKind) -> io::Result<Self> {
        Self::start_at(ANY_LOOPBACK_PORT, plugin).await
    }

    pub async fn start_at(address: SocketAddr, plugin: PluginKind) -> io::Result<Self> {
        let state = Arc::<Mutex<ReceiverState>>::default();
        let shared_state = state.clone();
        let listener = PausableListener::bind_address(address, move |stream| {
            connection::serve_connection(stream, plugin, shared_state.clone())
        })
        .await?;
        let receiver = Self { listener, state };
        receiver.set_token(&generate_token());
        Ok(receiver)
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The default token.
    pub fn token(&self) -> String {
        lock_state(&self.state).tokens.get(DEFAULT_SERVICE).cloned().unwrap_or_default()
    }

    pub fn set_token(&self, token: &str) {
        self.set_tokens(&[(DEFAULT_SERVICE, token)]);
    }

    /// Replaces all tokens with these `(service, token)` pairs.
    pub fn set_tokens(&self, tokens: &[(&str, &str)]) {
        lock_state(&self.state).tokens =
            tokens.iter().map(|&(service, token)| (service.into(), token.into())).collect();
    }

    /// The base64 key, as in `rsa/public.key`. All receivers in a process share it.
    pub fn public_key(&self) -> String {
        STANDARD.encode(validate::RSA_KEY.public_der())
    }

    pub fn votes(&self) -> Vec<ReceivedVote> {
        lock_state(&self.state).votes.clone()
    }

    /// When each connection was accepted.
    pub fn connection_times(&self) -> Vec<Instant> {
        lock_state(&self.state).connection_times.clone()
    }

    /// The maximum number of connections that were awaiting a response at the same time.
    pub fn peak_connection_count(&self) -> usize {
        lock_state(&self.state).peak_connection_count
    }

    /// Applies to connections accepted after this call. `Down` also closes the open ones.
    pub async fn set_fault_mode(&self, fault_mode: FaultMode) {
        lock_state(&self.state).fault_mode = fault_mode;
        self.listener.set_listening(fault_mode != FaultMode::Down).await;
    }
}

/// Returns a random token or challenge of 26 characters, the length that the plugins use.
fn generate_token() -> String {
    hex::encode(rand::random::<[u8; 13]>())
}
