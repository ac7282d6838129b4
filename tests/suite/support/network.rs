//! A dialer and scripted servers on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::time::Instant;
use votestone::fakes::{DnsRecord, FakeDnsServer};
use votestone::platform::net::{Dialer, IpFilter};

pub const LOOPBACK_RECORD: DnsRecord = DnsRecord::Ip(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST));

/// Returns a deadline that a passing test never reaches.
pub fn get_far_deadline() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

/// Returns a dialer that allows loopback, and the fake DNS server that is its only resolver.
pub async fn create_dialer() -> (Dialer, FakeDnsServer) {
    let dns_server = FakeDnsServer::start_server().await.unwrap();
    let ip_filter = IpFilter::new(vec!["127.0.0.0/8".parse().unwrap()]);
    (Dialer::new(ip_filter, &[dns_server.address()]).unwrap(), dns_server)
}

/// Binds one port number on both TCP and UDP, because a Bedrock ping uses both.
pub async fn bind_tcp_and_udp() -> (TcpListener, UdpSocket) {
    loop {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        if let Ok(udp_socket) = UdpSocket::bind(listener.local_addr().unwrap()).await {
            return (listener, udp_socket);
        }
    }
}

/// Starts a loopback server that runs `script` on each connection, until the test ends.
pub async fn start_scripted_server<F>(script: impl Fn(TcpStream) -> F + Send + 'static) -> SocketAddr
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    let (listener, udp_socket) = bind_tcp_and_udp().await;
    let address = listener.local_addr().unwrap();
    // A UDP socket that is connected to itself refuses datagrams from any other address.
    udp_socket.connect(address).await.unwrap();
    tokio::spawn(async move {
        let _udp_reservation = udp_socket;
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(script(stream));
        }
    });
    address
}

/// Starts an HTTP server that responds to every request with `status` and `body`. `status` may be followed by extra
/// header lines.
pub async fn start_http_server(status: &str, body: &str) -> SocketAddr {
    let response = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len());
    start_scripted_server(move |mut stream| {
        let response = response.clone();
        async move {
            stream.read_buf(&mut Vec::with_capacity(4096)).await?;
            stream.write_all(response.as_bytes()).await
        }
    })
    .await
}
