//! The Java Edition handshake packet, and the server side of the status exchange.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::packet::{self, PacketBuilder, PacketReader};

/// Fits a 255-character host plus the suffixes that mod loaders append to it.
const MAX_HANDSHAKE_BYTES: usize = 2048;
const STATUS_INTENT: i32 = 1;
const LOGIN_INTENT: i32 = 2;
/// The packet id and an 8-byte payload, which the server echoes.
pub const PING_PACKET_BYTES: usize = 9;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handshake {
    pub protocol: i32,
    /// The host name as the player entered it. Proxies route by it.
    pub host: String,
    pub port: u16,
    /// `true` for the status intent, `false` for login.
    pub is_status_request: bool,
}

impl Handshake {
    pub fn to_bytes(&self) -> Vec<u8> {
        PacketBuilder::new(0)
            .put_varint(self.protocol)
            .put_prefixed(&self.host)
            .put_bytes(self.port.to_be_bytes())
            .put_varint(if self.is_status_request { STATUS_INTENT } else { LOGIN_INTENT })
            .into_bytes()
    }

    pub async fn read_from(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let packet = packet::read_packet(stream, 0, MAX_HANDSHAKE_BYTES).await?;
        let mut fields = PacketReader(&packet);
        Ok(Self {
            protocol: fields.read_varint()?,
            host: fields.read_string()?.to_owned(),
            port: u16::from_be_bytes(fields.read_array()?),
            is_status_request: fields.read_varint()? == STATUS_INTENT,
        })
    }
}

/// Responds to the status request that follows a handshake with `status_json`, then echoes the ping packet if the
/// client sends one.
pub async fn serve_status(stream: &mut (impl AsyncRead + AsyncWrite + Unpin), status_json: &str) -> io::Result<()> {
    packet::read_packet(stream, 0, 1).await?;
    stream.write_all(&PacketBuilder::new(0).put_prefixed(status_json).into_bytes()).await?;
    match packet::read_packet(stream, 1, PING_PACKET_BYTES).await {
        Ok(ping_payload) => stream.write_all(&PacketBuilder::new(1).put_bytes(ping_payload).into_bytes()).await,
        Err(_) => Ok(()),
    }
}
