//! The login-only server's handshake.

use std::io;
use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::Instant;
use votestone::fakes::FakePlayer;
use votestone::minecraft::handshake::Handshake;
use votestone::minecraft::login::{self, LoginKey};
use votestone::minecraft::packet::{self, PacketBuilder};
use votestone::minecraft::ping;

use crate::support::network::{create_dialer, get_far_deadline, start_scripted_server};

static LOGIN_KEY: LazyLock<LoginKey> = LazyLock::new(|| LoginKey::generate_pair().unwrap());

/// Starts a server that disconnects each player with a message containing their name and the server hash.
async fn start_login_server() -> SocketAddr {
    let key = &*LOGIN_KEY;
    start_scripted_server(move |stream| async move {
        let Some(pending_login) = login::accept_login(stream, key, "Join to verify", get_far_deadline()).await? else {
            return Ok(());
        };
        let text = format!("{} §a{}", pending_login.name, pending_login.server_hash);
        pending_login.send_disconnect(&text).await
    })
    .await
}

async fn start_login(name: &str, protocol: i32) -> TcpStream {
    let mut stream = TcpStream::connect(start_login_server().await).await.unwrap();
    let handshake = Handshake { protocol, host: "localhost".to_owned(), port: 25565, is_status_request: false };
    stream
        .write_all(&[handshake.to_bytes(), PacketBuilder::new(0).put_prefixed(name).into_bytes()].concat())
        .await
        .unwrap();
    stream
}

#[test]
fn server_hash_is_signed_hex_without_leading_zeros() {
    let test_vectors = [
        ("Notch", "4ed1f46bbe04bc756bcb17c0c7ce3e4632f06a48"),
        ("jeb_", "-7c9d5b0044c130109a5d7b5fb5c317c02b4e28c1"),
        ("simon", "88e16a1019277b15d58faf0541e11910eb756f6"),
    ];
    for (server_id, expected_hash) in test_vectors {
        assert_eq!(login::compute_server_hash(server_id, &[], &[]), expected_hash);
    }
}

#[tokio::test]
async fn client_and_server_hashes_match_for_each_protocol() {
    let server = start_login_server().await;
    for protocol in [47, 758, 759, 760, 761, 765, 766, 777] {
        let player = FakePlayer::start_login(server, "Notch", protocol).await.unwrap();
        let expected = format!("Notch {}", player.server_hash);
        assert_eq!(player.finish_login().await.unwrap(), expected, "protocol {protocol}");
    }
}

#[tokio::test]
async fn status_ping_returns_motd() {
    let address = start_login_server().await.into();
    assert_eq!(
        ping::ping_java(&create_dialer().await.0, &address).await.unwrap().motd.to_plain_text(),
        "Join to verify"
    );
}

#[tokio::test]
async fn old_protocol_or_invalid_name_is_rejected_with_reason() {
    for (name, protocol, expected_reason) in [("Notch", 5, "1.8 or newer"), ("a&serverId=b", 769, "letters")] {
        let disconnect_packet = packet::read_packet(&mut start_login(name, protocol).await, 0, 1024).await.unwrap();
        assert!(String::from_utf8_lossy(&disconnect_packet).contains(expected_reason));
    }
}

#[tokio::test]
async fn undecryptable_secret_gets_normal_response() {
    let mut stream = start_login("Notch", 769).await;
    packet::read_packet(&mut stream, 1, 1024).await.unwrap();
    stream.write_all(&PacketBuilder::new(1).put_prefixed([1; 256]).put_prefixed([1; 256]).into_bytes()).await.unwrap();
    assert!(stream.read_to_end(&mut Vec::new()).await.unwrap() > 40);
}

#[tokio::test]
async fn stalled_client_or_oversized_packet_fails_login() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let key = &*LOGIN_KEY;
    let clients: [(&[u8], _, _); 2] = [
        (&[0x10], Instant::now() + Duration::from_millis(200), io::ErrorKind::TimedOut),
        (&[0xFF, 0xFF, 0x7F], get_far_deadline(), io::ErrorKind::InvalidData),
    ];
    for (request, deadline, expected_kind) in clients {
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(request).await.unwrap();
        let result = login::accept_login(listener.accept().await.unwrap().0, key, "", deadline).await;
        assert_eq!(result.err().map(|error| error.kind()), Some(expected_kind));
    }
}
