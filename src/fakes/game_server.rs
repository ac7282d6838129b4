//! A fake game server that only responds to status pings.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UdpSocket};
use tokio_util::task::AbortOnDropHandle;

use super::listener::PausableListener;
use super::{ANY_LOOPBACK_PORT, lock_state};
use crate::minecraft::handshake::{Handshake, serve_status};
use crate::minecraft::ping::RAKNET_MAGIC;

const JAVA_PROTOCOL: i32 = 769;
const BEDROCK_PROTOCOL: i32 = 766;
const MAX_HTTP_REQUEST_BYTES: u64 = 8 * 1024;

/// The ping protocol that the server implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PingProtocol {
    /// Java Edition 1.7 and later, which also responds to the legacy ping.
    Java,
    /// Java Edition before 1.7.
    Legacy,
    RakNet,
    NetherNet,
}

/// Stops when dropped.
pub struct FakeGameServer {
    protocol: PingProtocol,
    listener: PausableListener,
    _udp_task: AbortOnDropHandle<()>,
    state: Arc<Mutex<GameServerState>>,
}

#[derive(Clone)]
struct GameServerState {
    is_online: bool,
    motd: String,
    online_count: u32,
    max_players: u32,
    version: String,
    icon: Option<Vec<u8>>,
    ping_count: usize,
}

impl FakeGameServer {
    /// Listens on a free port of 127.0.0.1.
    pub async fn start_server(protocol: PingProtocol) -> io::Result<Self> {
        let version = match protocol {
            PingProtocol::Java => "1.21.4",
            PingProtocol::Legacy => "1.6.4",
            PingProtocol::RakNet | PingProtocol::NetherNet => "1.21.50",
        };
        let state = Arc::new(Mutex::new(GameServerState {
            is_online: true,
            motd: "A Minecraft Server".to_owned(),
            online_count: 0,
            max_players: 20,
            version: version.to_owned(),
            icon: None,
            ping_count: 0,
        }));
        // A Bedrock ping uses the same port number over TCP and UDP, so bind both, and refuse traffic on the one that
        // `protocol` does not use.
        let (listener, socket) = loop {
            let shared_state = state.clone();
            let listener = PausableListener::bind_address(ANY_LOOPBACK_PORT, move |stream| {
                serve_connection(stream, protocol, record_ping(&shared_state))
            })
            .await?;
            match UdpSocket::bind(listener.address).await {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
                socket => break (listener, socket?),
            }
        };
        if protocol == PingProtocol::RakNet {
            listener.set_listening(false).await;
        } else {
            socket.connect(listener.address).await?;
        }
        let _udp_task = AbortOnDropHandle::new(tokio::spawn(serve_raknet(socket, state.clone())));
        Ok(Self { protocol, listener, _udp_task, state })
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// `motd` may contain `§` codes, and a newline before the second line.
    pub fn set_motd(&self, motd: &str) {
        lock_state(&self.state).motd = motd.to_owned();
    }

    pub fn set_players(&self, online_count: u32, max_players: u32) {
        let mut state = lock_state(&self.state);
        (state.online_count, state.max_players) = (online_count, max_players);
    }

    pub fn set_version(&self, name: &str) {
        lock_state(&self.state).version = name.to_owned();
    }

    /// `icon` is sent without validation, so it need not be a PNG.
    pub fn set_icon(&self, icon: Option<Vec<u8>>) {
        lock_state(&self.state).icon = icon;
    }

    /// While offline, the server refuses connections and ignores datagrams, but keeps its port reserved.
    pub async fn set_online(&self, is_online: bool) {
        lock_state(&self.state).is_online = is_online;
        self.listener.set_listening(is_online && self.protocol != PingProtocol::RakNet).await;
    }

    /// The number of connections and datagrams received.
    pub fn ping_count(&self) -> usize {
        lock_state(&self.state).ping_count
    }
}

/// Increments `ping_count`, and returns a copy of the state from which to build the response.
fn record_ping(state: &Mutex<GameServerState>) -> GameServerState {
    let mut state = lock_state(state);
    state.ping_count += 1;
    state.clone()
}

impl GameServerState {
    fn split_motd(&self) -> (&str, &str) {
        self.motd.split_once('\n').unwrap_or((&self.motd, "World"))
    }

    fn build_java_status(&self) -> String {
        let mut status = json!({
            "version": {"name": self.version, "protocol": JAVA_PROTOCOL},
            "players": {"online": self.online_count, "max": self.max_players},
            "description": {"text": self.motd},
        });
        if let Some(icon) = &self.icon {
            status["favicon"] = format!("data:image/png;base64,{}", STANDARD.encode(icon)).into();
        }
        status.to_string()
    }

    fn build_legacy_kick(&self) -> Vec<u8> {
        let Self { version, motd, online_count, max_players, .. } = self;
        let units: Vec<_> =
            format!("§1\x0078\0{version}\0{motd}\0{online_count}\0{max_players}").encode_utf16().collect();
        let text = [units.len() as u16].into_iter().chain(units).flat_map(u16::to_be_bytes);
        [0xFF].into_iter().chain(text).collect()
    }

    fn build_nethernet_response(&self) -> String {
        let (name, level) = self.split_motd();
        let body = json!({
            "name": name, "level": level, "protocol": BEDROCK_PROTOCOL, "version": self.version,
            "players": self.online_count, "maxPlayers": self.max_players, "gameType": 0,
        })
        .to_string();
        let length = body.len();
        format!(
            "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\
             Connection: close\r\n\r\n{body}"
        )
    }

    fn build_raknet_pong(&self, timestamp: &[u8]) -> Vec<u8> {
        let Self { version, online_count, max_players, .. } = self;
        let (name, level) = self.split_motd();
        let text =
            format!("MCPE;{name};{BEDROCK_PROTOCOL};{version};{online_count};{max_players};1;{level};Survival;1;");
        let (guid, length) = (1_u64.to_be_bytes(), (text.len() as u16).to_be_bytes());
        [&[0x1C], timestamp, &guid, &RAKNET_MAGIC, &length, text.as_bytes()].concat()
    }
}

async fn serve_connection(stream: TcpStream, protocol: PingProtocol, state: GameServerState) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let first_bytes = stream.fill_buf().await?;
    match protocol {
        PingProtocol::NetherNet if first_bytes.starts_with(b"GET /v1/join ") => {
            let mut header_lines = (&mut stream).take(MAX_HTTP_REQUEST_BYTES).lines();
            while header_lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
            stream.write_all(state.build_nethernet_response().as_bytes()).await
        }
        PingProtocol::Java | PingProtocol::Legacy if first_bytes.starts_with(&[0xFE]) => {
            stream.write_all(&state.build_legacy_kick()).await
        }
        PingProtocol::Java => {
            Handshake::read_from(&mut stream).await?;
            serve_status(&mut stream, &state.build_java_status()).await
        }
        _ => Ok(()),
    }
}

async fn serve_raknet(socket: UdpSocket, state: Arc<Mutex<GameServerState>>) {
    let mut ping = [0; 64];
    while let Ok((length, peer_address)) = socket.recv_from(&mut ping).await {
        let state = record_ping(&state);
        // Real servers also ignore a ping that lacks its last field.
        if state.is_online && length >= 33 && ping[0] == 0x01 && ping[9..25] == RAKNET_MAGIC {
            let _ = socket.send_to(&state.build_raknet_pong(&ping[1..9]), peer_address).await;
        }
    }
}
