//! A fake Java Edition client that runs the login protocol until the server's disconnect message.

use std::io;
use std::net::SocketAddr;

use aes::Aes128;
use aes::cipher::KeyIvInit;
use aws_lc_rs::rsa::{Pkcs1PublicEncryptingKey, PublicEncryptingKey};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::minecraft::handshake::Handshake;
use crate::minecraft::login::{MIN_AUTHENTICATE_FLAG_PROTOCOL, SIGNING_PROTOCOLS, compute_server_hash};
use crate::minecraft::motd::Motd;
use crate::minecraft::packet::{self, PacketBuilder, PacketReader, build_malformed_error};

const MAX_PACKET_BYTES: usize = 8 * 1024;

/// A login, paused at the point where a real client calls Mojang's `join` endpoint.
pub struct FakePlayer {
    /// The hash that a real client would send to Mojang.
    pub server_hash: String,
    stream: TcpStream,
    secret: [u8; 16],
    encryption_response: Vec<u8>,
}

impl FakePlayer {
    /// Starts a login as `name`, using the packet format of `protocol`.
    pub async fn start_login(server_address: SocketAddr, name: &str, protocol: i32) -> io::Result<Self> {
        let mut stream = TcpStream::connect(server_address).await?;
        let handshake = Handshake {
            protocol,
            host: server_address.ip().to_string(),
            port: server_address.port(),
            is_status_request: false,
        };
        stream
            .write_all(&[handshake.to_bytes(), PacketBuilder::new(0).put_prefixed(name).into_bytes()].concat())
            .await?;

        let request = packet::read_packet(&mut stream, 1, MAX_PACKET_BYTES).await?;
        let mut fields = PacketReader(&request);
        let (server_id, public_der, verify_token) =
            (fields.read_string()?, fields.read_prefixed()?, fields.read_prefixed()?);
        let expected_trailer: &[u8] = if protocol >= MIN_AUTHENTICATE_FLAG_PROTOCOL { &[1] } else { &[] };
        if fields.0 != expected_trailer {
            return Err(build_malformed_error());
        }

        let secret: [u8; 16] = rand::random();
        let response =
            PacketBuilder::new(1).put_prefixed(encrypt_block(public_der, &secret).ok_or_else(build_malformed_error)?);
        let response = if SIGNING_PROTOCOLS.contains(&protocol) {
            let (has_token_flag, salt, signature) = ([0], [0; 8], [0; 256]);
            response.put_bytes(has_token_flag).put_bytes(salt).put_prefixed(signature)
        } else {
            response.put_prefixed(encrypt_block(public_der, verify_token).ok_or_else(build_malformed_error)?)
        };
        Ok(Self {
            server_hash: compute_server_hash(server_id, &secret, public_der),
            stream,
            secret,
            encryption_response: response.into_bytes(),
        })
    }

    /// Completes the handshake, and returns the server's disconnect message as plain text.
    pub async fn finish_login(mut self) -> io::Result<String> {
        self.stream.write_all(&self.encryption_response).await?;
        let mut buffer = Vec::new();
        self.stream.take(MAX_PACKET_BYTES as u64).read_to_end(&mut buffer).await?;
        cfb8::Decryptor::<Aes128>::new(&self.secret.into(), &self.secret.into()).decrypt(&mut buffer);
        let disconnect_packet = packet::read_packet(&mut buffer.as_slice(), 0, MAX_PACKET_BYTES).await?;
        Ok(Motd::from_component(&serde_json::from_slice(PacketReader(&disconnect_packet).read_prefixed()?)?)
            .to_plain_text())
    }
}

fn encrypt_block(public_der: &[u8], plaintext: &[u8]) -> Option<Vec<u8>> {
    let key = Pkcs1PublicEncryptingKey::new(PublicEncryptingKey::from_der(public_der).ok()?).ok()?;
    let mut block = vec![0; key.ciphertext_size()];
    key.encrypt(plaintext, &mut block).ok()?;
    Some(block)
}
