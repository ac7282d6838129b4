//! A login-only Java Edition server, used to verify a player's identity through Mojang's session server.

use std::io;
use std::time::Duration;

use aes::Aes128;
use aes::cipher::KeyIvInit;
use anyhow::anyhow;
use aws_lc_rs::digest;
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeySize, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey};
use serde_json::json;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout, timeout_at};

use super::handshake::{Handshake, serve_status};
use super::names::NameRules;
use super::packet::{self, PacketBuilder, PacketReader};

/// The protocol number of Minecraft 1.8.
const MIN_PROTOCOL: i32 = 47;
/// 1.19 to 1.19.2, whose clients may sign the verify token instead of encrypting it.
pub const SIGNING_PROTOCOLS: [i32; 2] = [759, 760];
/// 1.20.5, which adds a "should authenticate" flag to the encryption request. The client contacts Mojang only if it is
/// set.
pub const MIN_AUTHENTICATE_FLAG_PROTOCOL: i32 = 766;
/// Large enough for 1.19, whose login start packet has a signed public key after the name.
const MAX_LOGIN_PACKET_BYTES: usize = 8 * 1024;
const DISCONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The RSA key pair with which clients encrypt the shared secret. It is not persisted across restarts.
pub struct LoginKey {
    private_key: Pkcs1PrivateDecryptingKey,
    public_der: Vec<u8>,
}

impl LoginKey {
    /// Generates a 2048-bit key pair. Blocks the thread for up to about a second.
    pub fn generate_pair() -> anyhow::Result<Self> {
        let try_generate = || {
            let private_key = PrivateDecryptingKey::generate(KeySize::Rsa2048).ok()?;
            let public_der = private_key.public_key().as_der().ok()?.as_ref().to_vec();
            Some(Self { private_key: Pkcs1PrivateDecryptingKey::new(private_key).ok()?, public_der })
        };
        try_generate().ok_or_else(|| anyhow!("failed to generate a 2048-bit RSA key pair"))
    }

    /// The public key as DER-encoded X.509 SubjectPublicKeyInfo.
    pub fn public_der(&self) -> &[u8] {
        &self.public_der
    }

    pub fn decrypt_block(&self, block: &[u8]) -> Option<Vec<u8>> {
        let mut buffer = vec![0; self.private_key.min_output_size()];
        self.private_key.decrypt(block, &mut buffer).ok().map(|plaintext| plaintext.to_vec())
    }
}

/// A client that has completed the encryption handshake and awaits the result. It is unauthenticated until Mojang's
/// `hasJoined` returns a profile for `name` and `server_hash`.
pub struct PendingLogin {
    /// The client-supplied name: syntactically valid, but unverified.
    pub name: String,
    pub server_hash: String,
    stream: BufReader<TcpStream>,
    secret: [u8; 16],
}

impl PendingLogin {
    /// Sends `text`, which may contain `§` codes, in an encrypted disconnect packet, and closes the connection.
    pub async fn send_disconnect(mut self, text: &str) -> io::Result<()> {
        let mut packet = build_disconnect_packet(text);
        cfb8::Encryptor::<Aes128>::new(&self.secret.into(), &self.secret.into()).encrypt(&mut packet);
        timeout(DISCONNECT_TIMEOUT, self.stream.write_all(&packet)).await?
    }
}

/// Runs the login protocol on `stream` through the encryption handshake, failing at `deadline`. Returns `None` if the
/// connection is already finished: a status ping, which receives `motd`, or a login that was rejected with a reason.
pub async fn accept_login(
    stream: TcpStream,
    key: &LoginKey,
    motd: &str,
    deadline: Instant,
) -> io::Result<Option<PendingLogin>> {
    timeout_at(deadline, run_handshake(BufReader::new(stream), key, motd)).await?
}

async fn run_handshake(
    mut stream: BufReader<TcpStream>,
    key: &LoginKey,
    motd: &str,
) -> io::Result<Option<PendingLogin>> {
    let Handshake { protocol, is_status_request, .. } = Handshake::read_from(&mut stream).await?;
    if is_status_request {
        // Echo the client's protocol number, so that it shows the server as compatible.
        let status = json!({
            "version": {"name": "1.8 and newer", "protocol": protocol.max(MIN_PROTOCOL)},
            "players": {"online": 0, "max": 1},
            "description": {"text": motd},
        });
        return serve_status(&mut stream, &status.to_string()).await.map(|()| None);
    }

    let login_start = packet::read_packet(&mut stream, 0, MAX_LOGIN_PACKET_BYTES).await?;
    let name = match NameRules::Java.parse_name(PacketReader(&login_start).read_string()?, None) {
        _ if protocol < MIN_PROTOCOL => {
            return reject_login(stream, "Join with Minecraft 1.8 or newer.").await;
        }
        Err(error) => return reject_login(stream, &error.to_string()).await,
        Ok(name) => name.to_string(),
    };

    // The random `server_id` is part of the server hash, so Mojang's verification applies to this connection only. For
    // the same reason, a 1.19 client's signature needs no check.
    let server_id = hex::encode(rand::random::<[u8; 10]>());
    let verify_token: [u8; 4] = rand::random();
    let mut request =
        PacketBuilder::new(1).put_prefixed(&server_id).put_prefixed(&key.public_der).put_prefixed(verify_token);
    if protocol >= MIN_AUTHENTICATE_FLAG_PROTOCOL {
        request = request.put_bytes([1]);
    }
    stream.write_all(&request.into_bytes()).await?;

    let response = packet::read_packet(&mut stream, 1, MAX_LOGIN_PACKET_BYTES).await?;
    let mut fields = PacketReader(&response);
    let secret = key.decrypt_block(fields.read_prefixed()?).and_then(|secret| secret.try_into().ok());
    let has_signed = SIGNING_PROTOCOLS.contains(&protocol) && fields.read_array()? == [0];
    let is_token_valid = has_signed
        || key.decrypt_block(fields.read_prefixed()?).is_some_and(|echoed_token| echoed_token == verify_token);
    // If decryption or the token check fails, continue with a random secret. Closing here would be a padding oracle.
    let secret = secret.filter(|_| is_token_valid).unwrap_or_else(rand::random::<[u8; 16]>);
    let server_hash = compute_server_hash(&server_id, &secret, &key.public_der);
    Ok(Some(PendingLogin { name, server_hash, stream, secret }))
}

async fn reject_login(mut stream: BufReader<TcpStream>, reason: &str) -> io::Result<Option<PendingLogin>> {
    stream.write_all(&build_disconnect_packet(reason)).await.map(|()| None)
}

fn build_disconnect_packet(text: &str) -> Vec<u8> {
    PacketBuilder::new(0).put_prefixed(json!({"text": text}).to_string()).into_bytes()
}

/// Returns the SHA-1 of the arguments as a signed two's-complement hex number, like Java's `BigInteger.toString(16)`.
pub fn compute_server_hash(server_id: &str, secret: &[u8], public_der: &[u8]) -> String {
    let hash_input = [server_id.as_bytes(), secret, public_der].concat();
    let mut digest_bytes = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &hash_input).as_ref().to_vec();
    let is_negative = digest_bytes[0] >= 0x80;
    if is_negative {
        let mut carry = true;
        for byte in digest_bytes.iter_mut().rev() {
            (*byte, carry) = (!*byte).overflowing_add(carry.into());
        }
    }
    format!("{}{}", if is_negative { "-" } else { "" }, hex::encode(digest_bytes).trim_start_matches('0'))
}
