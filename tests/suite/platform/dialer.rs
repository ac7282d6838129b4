//! `IpFilter` as a pure function, and the dialer against loopback listeners.

use std::assert_matches;
use std::io;
use std::net::SocketAddr;

use reqwest::Method;
use tokio::net::TcpSocket;
use url::Url;
use votestone::fakes::{DnsRecord, FakeReceiver, PluginKind};
use votestone::platform::net::{DialError, Dialer, IpFilter, ResponseBodyError, is_local_error, read_limited_body};

use crate::support::network::{LOOPBACK_RECORD, create_dialer, start_http_server};

fn build_url(host: &str, port: u16) -> Url {
    format!("http://{host}:{port}/").parse().unwrap()
}

#[test]
fn ip_filter_denies_non_public_addresses() {
    let denied_ips = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 169.254.1.1 172.16.0.1 \
        172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.20 198.19.0.1 203.0.113.7 224.0.0.1 240.0.0.1 255.255.255.255 \
        :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 \
        2001:db8::7 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    for ip in denied_ips.split_whitespace().map(|ip| ip.parse().unwrap()) {
        assert!(!IpFilter::new(vec![]).is_permitted(ip), "{ip}");
        assert!(IpFilter::allow_all().is_permitted(ip), "{ip}");
    }
}

#[test]
fn ip_filter_allows_public_addresses_adjacent_to_private_ranges() {
    let public_ips = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 \
        ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2001:200::1 2a00::1";
    for ip in public_ips.split_whitespace() {
        assert!(IpFilter::new(vec![]).is_permitted(ip.parse().unwrap()), "{ip}");
    }
}

#[test]
fn allowlist_applies_only_to_listed_network() {
    let ip_filter = IpFilter::new(vec!["10.1.0.0/16".parse().unwrap()]);
    let results =
        ["10.1.2.3", "::ffff:10.1.2.3", "10.2.0.1", "127.0.0.1"].map(|ip| ip_filter.is_permitted(ip.parse().unwrap()));
    assert_eq!(results, [true, true, false, false]);
}

#[tokio::test]
async fn ip_literal_skips_dns_lookup() {
    let (dialer, dns_server) = create_dialer().await;
    let port = start_http_server("200 OK", "").await.port();
    dialer.resolve_host("127.0.0.1", port).await.unwrap().connect_tcp().await.unwrap();
    assert_eq!(dns_server.query_count(), 0);
}

#[tokio::test]
async fn connect_falls_back_to_next_address() {
    let (dialer, dns_server) = create_dialer().await;
    let server = start_http_server("200 OK", "").await;
    let first_address = SocketAddr::from(([127, 0, 0, 2], server.port()));
    // A bound socket that is not listening refuses connections. On systems without 127.0.0.2, the connection fails too.
    let refusing_socket = TcpSocket::new_v4().unwrap();
    let _ = refusing_socket.bind(first_address);
    dns_server.set_records("two.example.org", [DnsRecord::Ip(first_address.ip()), LOOPBACK_RECORD]);
    let stream = dialer.resolve_host("two.example.org", server.port()).await.unwrap().connect_tcp().await;
    assert_eq!(stream.unwrap().peer_addr().unwrap(), server);
}

#[tokio::test]
async fn connect_uses_checked_address_after_dns_change() {
    let (dialer, dns_server) = create_dialer().await;
    let server = start_http_server("200 OK", "").await;
    dns_server.set_records("rebinding.example.org", [LOOPBACK_RECORD]);
    let targets = dialer.resolve_host("rebinding.example.org", server.port()).await.unwrap();
    dns_server.set_records("rebinding.example.org", [DnsRecord::Ip("127.0.0.2".parse().unwrap())]);
    assert_eq!(targets.connect_tcp().await.unwrap().peer_addr().unwrap(), server);
}

#[tokio::test]
async fn txt_lookup_returns_updated_records() {
    let (dialer, dns_server) = create_dialer().await;
    assert_eq!(dialer.lookup_txt("_votestone.example.org").await, Ok(vec![]));
    for txt_value in ["first", "second"] {
        dns_server.set_records("_votestone.example.org", [LOOPBACK_RECORD, DnsRecord::Txt(txt_value.to_owned())]);
        assert_eq!(dialer.lookup_txt("_votestone.example.org").await.unwrap(), [txt_value]);
    }
}

#[tokio::test]
async fn http_request_filters_host_names_and_ip_literals() {
    let (_, dns_server) = create_dialer().await;
    let listener = FakeReceiver::start_server(PluginKind::Classic).await.unwrap();
    let port = listener.address().port();
    dns_server.set_records("inside.example.org", [LOOPBACK_RECORD]);
    let strict_dialer = Dialer::new(IpFilter::new(vec![]), &[dns_server.address()]).unwrap();

    for host in ["127.0.0.1", "2130706433", "[::ffff:127.0.0.1]"] {
        assert_eq!(
            strict_dialer.build_request(Method::GET, &build_url(host, port)).err(),
            Some(DialError::NotPublic),
            "{host}"
        );
    }
    for host in ["inside.example.org", "localhost"] {
        let error = strict_dialer.build_request(Method::GET, &build_url(host, port)).unwrap().send().await.unwrap_err();
        assert_eq!(DialError::find_in_source(&error), Some(DialError::NotPublic), "{host}");
    }
    let ftp_url = "ftp://inside.example.org/".parse().unwrap();
    assert_eq!(strict_dialer.build_request(Method::GET, &ftp_url).err(), Some(DialError::NotHttp));
    assert!(listener.connection_times().is_empty());
}

#[tokio::test]
async fn http_request_ignores_redirects_and_limits_body_size() {
    let (dialer, dns_server) = create_dialer().await;
    dns_server.set_records("web.example.org", [LOOPBACK_RECORD]);
    let redirect_target = start_http_server("200 OK", "").await;
    let server = start_http_server(&format!("302 Found\r\nLocation: http://{redirect_target}/"), "12345").await;
    let send_request =
        || dialer.build_request(Method::GET, &build_url("web.example.org", server.port())).unwrap().send();

    assert_eq!(send_request().await.unwrap().status(), 302);
    assert_eq!(read_limited_body(send_request().await.unwrap(), 5).await.unwrap(), b"12345");
    assert_matches!(read_limited_body(send_request().await.unwrap(), 4).await, Err(ResponseBodyError::TooLong(4)));
}

#[test]
fn descriptor_exhaustion_is_local_error_even_when_wrapped() {
    let build_emfile_error = || io::Error::from(nix::errno::Errno::EMFILE);
    assert!(is_local_error(&build_emfile_error()));
    assert!(is_local_error(&io::Error::other(build_emfile_error())));
    assert!(is_local_error(anyhow::Error::new(DialError::ResourcesExhausted).context("dialling").as_ref()));
    assert!(!is_local_error(&io::Error::from(nix::errno::Errno::ECONNREFUSED)));
    assert!(!is_local_error(&DialError::TimedOut));
}
