//! Connects to user-supplied addresses: resolves once, filters the result, and connects only to the permitted
//! addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use tokio::net::{TcpStream, UdpSocket};
use url::{Host, Url};

use super::dns::DnsResolver;
use super::{DialError, IpFilter, http};

/// Connect timeout for each address of a host except the last.
const PER_ADDRESS_CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Applies no overall timeout: the caller sets one deadline for its whole exchange.
#[derive(Clone)]
pub struct Dialer {
    dns: Arc<DnsResolver>,
    /// Initialised lazily, because building it loads the system's CA certificates.
    http_client: Arc<OnceLock<reqwest::Client>>,
}

impl Dialer {
    /// Uses the system's name servers if `name_servers` is empty.
    pub fn new(ip_filter: IpFilter, name_servers: &[SocketAddr]) -> anyhow::Result<Self> {
        let dns = DnsResolver::new(ip_filter, name_servers).context("could not create the DNS resolver")?;
        Ok(Self { dns: Arc::new(dns), http_client: Arc::default() })
    }

    pub fn ip_filter(&self) -> &IpFilter {
        &self.dns.ip_filter
    }

    /// Returns the permitted addresses of `host`. An IP literal needs no DNS query.
    pub async fn resolve_host(&self, host: &str, port: u16) -> Result<ResolvedAddresses, DialError> {
        self.dns.lookup_addresses(host, port).await.map(ResolvedAddresses)
    }

    /// Returns the preferred host and port of an SRV name such as `_minecraft._tcp.example.org`.
    pub async fn lookup_srv(&self, name: &str) -> Result<Option<(String, u16)>, DialError> {
        self.dns.lookup_srv(name).await
    }

    /// Returns the TXT records of `name`, bypassing the cache. The list is empty if `name` does not exist.
    pub async fn lookup_txt(&self, name: &str) -> Result<Vec<String>, DialError> {
        self.dns.lookup_txt(name).await
    }

    /// Builds a request that follows no redirects and uses no proxy. A host name that `IpFilter` rejects fails when the
    /// request is sent; see [`DialError::find_in_source`].
    pub fn build_request(&self, method: reqwest::Method, url: &Url) -> Result<reqwest::RequestBuilder, DialError> {
        let literal_ip = match (url.scheme(), url.host()) {
            ("http" | "https", Some(Host::Domain(_))) => None,
            ("http" | "https", Some(Host::Ipv4(ip))) => Some(IpAddr::V4(ip)),
            ("http" | "https", Some(Host::Ipv6(ip))) => Some(IpAddr::V6(ip)),
            _ => return Err(DialError::NotHttp),
        };
        // reqwest does not call its resolver for IP literals, so filter them here.
        if literal_ip.is_some_and(|ip| !self.ip_filter().is_permitted(ip)) {
            return Err(DialError::NotPublic);
        }
        let client = match self.http_client.get() {
            Some(client) => client,
            None => {
                let client = http::build_http_client(self.dns.clone())?;
                self.http_client.get_or_init(|| client)
            }
        };
        Ok(client.request(method, url.clone()))
    }
}

/// The addresses of one host that `IpFilter` permits. Never empty.
#[derive(Clone, Debug)]
pub struct ResolvedAddresses(Vec<SocketAddr>);

impl ResolvedAddresses {
    /// Tries the addresses in order. If all fail, returns the first error.
    ///
    /// `TCP_NODELAY` is not set: it costs a system call, and has no effect when the caller writes each message in one
    /// call and then waits for the response.
    pub async fn connect_tcp(&self) -> Result<TcpStream, DialError> {
        let mut first_error = None;
        for (index, &address) in self.0.iter().enumerate() {
            let attempt = TcpStream::connect(address);
            let result = if index + 1 == self.0.len() {
                attempt.await
            } else {
                let timed_result = tokio::time::timeout(PER_ADDRESS_CONNECT_TIMEOUT, attempt).await;
                timed_result.unwrap_or_else(|elapsed| Err(elapsed.into()))
            };
            match result {
                Ok(stream) => return Ok(stream),
                Err(error) => first_error.get_or_insert(DialError::from_socket(&error, address)),
            };
        }
        Err(first_error.unwrap_or(DialError::Unreachable))
    }

    /// Returns a UDP socket connected to the first address that has a route.
    pub async fn connect_udp(&self) -> Result<UdpSocket, DialError> {
        let mut first_error = None;
        for &address in &self.0 {
            match open_udp_socket(address).await {
                Ok(socket) => return Ok(socket),
                Err(error) => first_error.get_or_insert(DialError::from_socket(&error, address)),
            };
        }
        Err(first_error.unwrap_or(DialError::Unreachable))
    }
}

async fn open_udp_socket(address: SocketAddr) -> std::io::Result<UdpSocket> {
    let unspecified_ip: IpAddr = match address {
        SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((unspecified_ip, 0)).await?;
    socket.connect(address).await?;
    Ok(socket)
}
