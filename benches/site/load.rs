//! A low-overhead HTTP client, with closed-loop and fixed-rate load generators.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::ensure;
use futures_util::future::try_join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::Instant;

const LAST_CHUNK: &[u8] = b"\r\n0\r\n\r\n";

pub struct HttpConnection {
    stream: TcpStream,
    read_buffer: Vec<u8>,
}

pub fn build_get_request(path: &str, headers: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n")
}

/// Builds a POST request whose `x-forwarded-for` header gives each `voter` a distinct IPv6 /64.
pub fn build_post_request(path: &str, voter: u64, media_subtype: &str, body: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\nx-forwarded-for: 2001:db8:{:x}:{:x}::1\r\n\
         content-type: application/{media_subtype}\r\ncontent-length: {}\r\n\r\n{body}",
        voter >> 16 & 0xffff,
        voter & 0xffff,
        body.len()
    )
}

impl HttpConnection {
    pub async fn connect_to(address: SocketAddr) -> anyhow::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, read_buffer: Vec::with_capacity(128 * 1024) })
    }

    /// Sends `request` and returns the raw response body. Fails unless the status is 20x, or 303 for a POST, so that no
    /// measured rate includes errors.
    pub async fn send_request(&mut self, request: &str) -> anyhow::Result<&[u8]> {
        self.stream.write_all(request.as_bytes()).await?;
        self.read_buffer.clear();
        let mut body_range = None;
        loop {
            ensure!(
                self.stream.read_buf(&mut self.read_buffer).await? > 0,
                "connection closed before the response was complete"
            );
            if body_range.is_none()
                && let Some(head_length) = self.read_buffer.windows(4).position(|bytes| bytes == b"\r\n\r\n")
            {
                let head = str::from_utf8(&self.read_buffer[..head_length])?;
                let is_form_redirect = request.starts_with("POST") && head.starts_with("HTTP/1.1 303");
                ensure!(
                    head.starts_with("HTTP/1.1 20") || is_form_redirect,
                    "unexpected response status:\n{request}\n{head}"
                );
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                body_range = Some((head_length + 4, length.map(str::parse::<usize>).transpose()?));
            }
            match body_range {
                Some((body_offset, Some(length))) if self.read_buffer.len() >= body_offset + length => {
                    return Ok(&self.read_buffer[body_offset..]);
                }
                Some((body_offset, None)) if self.read_buffer.ends_with(LAST_CHUNK) => {
                    return Ok(&self.read_buffer[body_offset..]);
                }
                _ => {}
            }
        }
    }
}

pub struct ThroughputResult {
    pub rate: f64,
    /// The length in bytes of the shortest response body.
    pub min_body_length: usize,
}

/// Sends each connection's next request as soon as its previous response arrives, until `build_request` returns `None`.
pub async fn run_closed_loop(
    address: SocketAddr,
    connection_count: usize,
    build_request: impl Fn(u64) -> Option<String>,
) -> anyhow::Result<ThroughputResult> {
    let (started_at, sent_count, min_body_length) = (Instant::now(), Cell::new(0), Cell::new(usize::MAX));
    try_join_all((0..connection_count).map(async |_| {
        let mut connection = HttpConnection::connect_to(address).await?;
        while let Some(request) = build_request(sent_count.get()) {
            sent_count.set(sent_count.get() + 1);
            let length = connection.send_request(&request).await?.len();
            min_body_length.set(min_body_length.get().min(length));
        }
        anyhow::Ok(())
    }))
    .await?;
    Ok(ThroughputResult {
        rate: sent_count.get() as f64 / started_at.elapsed().as_secs_f64(),
        min_body_length: min_body_length.get(),
    })
}

/// The timing of one request. If no connection was free, `sent_at` is the scheduled time, so the latency includes the
/// queueing delay.
pub struct RequestTiming {
    pub index: u64,
    pub sent_at: Instant,
    pub responded_at: Instant,
}

/// Sends `rate` requests per second for `duration`.
pub async fn run_fixed_rate(
    address: SocketAddr,
    rate: u32,
    duration: Duration,
    build_request: impl Fn(u64) -> String,
) -> anyhow::Result<Vec<RequestTiming>> {
    let (started_at, next_index, timings) = (Instant::now(), Cell::new(0), RefCell::new(Vec::new()));
    try_join_all((0..(rate / 4).clamp(1, 128)).map(async |_| {
        let mut connection = HttpConnection::connect_to(address).await?;
        loop {
            let index = next_index.replace(next_index.get() + 1);
            let mut sent_at = started_at + Duration::from_secs(index) / rate;
            if sent_at >= started_at + duration {
                return anyhow::Ok(());
            }
            if sent_at > Instant::now() {
                tokio::time::sleep_until(sent_at).await;
                sent_at = Instant::now();
            }
            connection.send_request(&build_request(index)).await?;
            timings.borrow_mut().push(RequestTiming { index, sent_at, responded_at: Instant::now() });
        }
    }))
    .await?;
    Ok(timings.into_inner())
}

/// Formats the median, 99th percentile and maximum of `durations` as table cells, in milliseconds.
pub fn format_percentiles(durations: impl Iterator<Item = Duration>) -> String {
    let mut durations: Vec<_> = durations.collect();
    durations.sort_unstable();
    let get_percentile_ms = |percent: usize| {
        durations
            .get(durations.len().saturating_sub(1) * percent / 100)
            .map_or(f64::NAN, |duration| duration.as_secs_f64() * 1e3)
    };
    format!("{:.2} | {:.2} | {:.0}", get_percentile_ms(50), get_percentile_ms(99), get_percentile_ms(100))
}
