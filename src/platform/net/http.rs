//! The HTTP client that resolves through `IpFilter`, and size-limited reading of response bodies.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::DialError;
use super::dns::DnsResolver;

struct FilteringResolver(Arc<DnsResolver>);

impl Resolve for FilteringResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let dns = self.0.clone();
        Box::pin(async move {
            let addresses = dns.lookup_addresses(name.as_str(), 0).await?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

pub(super) fn build_http_client(dns: Arc<DnsResolver>) -> Result<reqwest::Client, DialError> {
    reqwest::Client::builder()
        .dns_resolver(FilteringResolver(dns))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .user_agent(concat!("Votestone/", env!("CARGO_PKG_VERSION")))
        // Unlike the caller's deadline, a connect timeout guarantees that no request bytes were written.
        .connect_timeout(Duration::from_secs(5))
        .pool_idle_timeout(Duration::from_secs(15))
        .pool_max_idle_per_host(8)
        .build()
        .map_err(|error| {
            tracing::error!(?error, "could not build the HTTP client; are CA certificates installed?");
            DialError::HttpClientUnavailable
        })
}

impl DialError {
    /// Returns the DNS failure or `IpFilter` rejection in the source chain of `error`, if any.
    pub fn find_in_source(error: &reqwest::Error) -> Option<Self> {
        std::iter::successors(error.source(), |&cause| cause.source()).find_map(|cause| cause.downcast_ref().copied())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ResponseBodyError {
    #[error("The response is longer than {0} bytes.")]
    TooLong(usize),
    #[error("The response was truncated.")]
    Truncated(#[from] reqwest::Error),
}

/// Reads the body of `response`. Fails as soon as it exceeds `max_bytes`.
pub async fn read_limited_body(
    mut response: reqwest::Response,
    max_bytes: usize,
) -> Result<Vec<u8>, ResponseBodyError> {
    let mut body = Vec::new();
    // Remove the URL from errors: it may contain a secret, and errors are logged.
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        if body.len() + chunk.len() > max_bytes {
            return Err(ResponseBodyError::TooLong(max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
