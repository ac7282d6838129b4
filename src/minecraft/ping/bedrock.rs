//! Pings a Bedrock server over RakNet and NetherNet concurrently, because it may use either transport.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use reqwest::{Method, header};
use tokio::net::UdpSocket;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::{PingError, PingResponse, responses};
use crate::minecraft::address::Address;
use crate::platform::net::{DialError, Dialer, ResolvedAddresses, is_local_error, read_limited_body};

pub const BEDROCK_PORT: u16 = 19132;
pub const RAKNET_MAGIC: [u8; 16] = 0x00ffff00_fefefefe_fdfdfdfd_12345678_u128.to_be_bytes();
const PING_TIMEOUT: Duration = Duration::from_secs(6);
/// How many times the RakNet ping is sent, in case of packet loss.
const MAX_DATAGRAMS: usize = 3;
const RESEND_INTERVAL: Duration = Duration::from_secs(1);
/// After a response with no version, how long to wait for a complete one from the other transport.
const SECOND_RESPONSE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_PONG_BYTES: usize = 2048;
const MAX_BODY_BYTES: usize = 16 * 1024;

/// Returns the status of the Bedrock server at `address`, within [`PING_TIMEOUT`].
pub async fn ping_bedrock(dialer: &Dialer, address: &Address) -> Result<PingResponse, PingError> {
    let deadline = Instant::now() + PING_TIMEOUT;
    let port = address.port.unwrap_or(BEDROCK_PORT);
    let lookup_result = timeout_at(deadline, dialer.resolve_host(&address.host, port)).await;
    let targets = lookup_result.unwrap_or(Err(DialError::LookupFailed))?;
    let address = Address { host: address.host.clone(), port: Some(port) };

    let (raknet_ping, nethernet_ping) = (pin!(ping_raknet(&targets)), pin!(ping_nethernet(dialer, &address)));
    let (first_result, pending_ping) = match timeout_at(deadline, select(raknet_ping, nethernet_ping)).await {
        Ok(Either::Left((first_result, pending_ping))) => (first_result, Either::Left(pending_ping)),
        Ok(Either::Right((first_result, pending_ping))) => (first_result, Either::Right(pending_ping)),
        Err(_) => return Err(PingError::NoResponse),
    };
    let deadline = match &first_result {
        Ok(status) if status.version_name.is_some() => return first_result,
        Ok(_) => deadline.min(Instant::now() + SECOND_RESPONSE_TIMEOUT),
        Err(_) => deadline,
    };
    select_best_result(first_result, timeout_at(deadline, pending_ping).await.unwrap_or(Err(PingError::NoResponse)))
}

fn select_best_result(
    first_result: Result<PingResponse, PingError>,
    second_result: Result<PingResponse, PingError>,
) -> Result<PingResponse, PingError> {
    let rank_result = |result: &Result<PingResponse, PingError>| match result {
        Ok(status) if status.version_name.is_some() => 4,
        Ok(_) => 3,
        // A local error outranks a remote one: the untried transport may be the one that the server uses.
        Err(error) if error.is_local_error() => 2,
        Err(PingError::Dial(_)) => 0,
        Err(_) => 1,
    };
    if rank_result(&second_result) > rank_result(&first_result) { second_result } else { first_result }
}

async fn ping_raknet(targets: &ResolvedAddresses) -> Result<PingResponse, PingError> {
    let socket = targets.connect_udp().await?;
    let timestamp = chrono::Utc::now().timestamp_millis().to_be_bytes();
    let request = [&[0x01][..], &timestamp, &RAKNET_MAGIC, &rand::random::<[u8; 8]>()].concat();
    for _ in 0..MAX_DATAGRAMS {
        socket.send(&request).await.map_err(PingError::from_io_error)?;
        if let Ok(result) = timeout(RESEND_INTERVAL, read_pong(&socket)).await {
            return result;
        }
    }
    read_pong(&socket).await
}

async fn read_pong(socket: &UdpSocket) -> Result<PingResponse, PingError> {
    let mut datagram = Vec::with_capacity(MAX_PONG_BYTES);
    socket.recv_buf(&mut datagram).await.map_err(PingError::from_io_error)?;
    responses::parse_raknet(&datagram).ok_or(PingError::NotMinecraft)
}

async fn ping_nethernet(dialer: &Dialer, address: &Address) -> Result<PingResponse, PingError> {
    match fetch_join_status(dialer, "http", address).await {
        // The port is open but plain HTTP failed, so retry with TLS.
        Err(error @ (PingError::ConnectionClosed | PingError::NotMinecraft)) => {
            fetch_join_status(dialer, "https", address).await.map_err(|_| error)
        }
        result => result,
    }
}

async fn fetch_join_status(dialer: &Dialer, scheme: &str, address: &Address) -> Result<PingResponse, PingError> {
    let url = Url::parse(&format!("{scheme}://{address}/v1/join")).map_err(|_| DialError::NoSuchName)?;
    // Do not pool the connection: one per listing would exhaust the file descriptors.
    let request = dialer.build_request(Method::GET, &url)?.header(header::CONNECTION, "close");
    let response = request.send().await.map_err(|error| match DialError::find_in_source(&error) {
        Some(cause) => cause.into(),
        None if is_local_error(&error) => DialError::ResourcesExhausted.into(),
        None if error.is_connect() => DialError::Refused.into(),
        None => PingError::ConnectionClosed,
    })?;
    if !response.status().is_success() {
        return Err(PingError::NotMinecraft);
    }
    let body = read_limited_body(response, MAX_BODY_BYTES).await.ok();
    body.and_then(|body| responses::parse_nethernet(&body)).ok_or(PingError::NotMinecraft)
}
