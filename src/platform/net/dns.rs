//! DNS lookups that return only the addresses that `IpFilter` permits.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolverConfig, ResolverOpts};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{Name, RData, RecordType};
use hickory_resolver::{TokioResolver, system_conf};

use super::{DialError, IpFilter, is_local_error};

const MAX_ADDRESSES: usize = 8;
const CACHE_CAPACITY: u64 = 32_768;
/// Caps record TTLs, so that an owner's DNS change takes effect without waiting for a day-long TTL to expire.
const MAX_DNS_TTL: Duration = Duration::from_mins(10);
const MAX_NEGATIVE_TTL: Duration = Duration::from_secs(30);

pub(super) struct DnsResolver {
    pub(super) ip_filter: IpFilter,
    cached_resolver: TokioResolver,
    uncached_resolver: TokioResolver,
}

impl DnsResolver {
    pub(super) fn new(ip_filter: IpFilter, name_servers: &[SocketAddr]) -> Result<Self, NetError> {
        let (config, mut options) = build_resolver_config(name_servers);
        options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
        let build_resolver = |cache_size, max_ttl: Duration| {
            let mut options = options.clone();
            options.cache_size = cache_size;
            options.positive_max_ttl = Some(max_ttl);
            options.negative_max_ttl = Some(max_ttl.min(MAX_NEGATIVE_TTL));
            TokioResolver::builder_with_config(config.clone(), TokioRuntimeProvider::default())
                .with_options(options)
                .build()
        };
        Ok(Self {
            ip_filter,
            cached_resolver: build_resolver(CACHE_CAPACITY, MAX_DNS_TTL)?,
            uncached_resolver: build_resolver(0, Duration::ZERO)?,
        })
    }

    /// Returns the permitted addresses of `host`, IPv4 first. Never empty.
    pub(super) async fn lookup_addresses(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, DialError> {
        if let Ok(ip) = host.parse() {
            return self.filter_addresses([ip], port);
        }
        // Boxed to keep the callers' futures small.
        let lookup = Box::pin(self.cached_resolver.lookup_ip(parse_name(host)?)).await;
        self.filter_addresses(lookup.map_err(classify_error)?.iter(), port)
    }

    fn filter_addresses(&self, ips: impl IntoIterator<Item = IpAddr>, port: u16) -> Result<Vec<SocketAddr>, DialError> {
        let addresses: Vec<_> = ips
            .into_iter()
            .filter(|ip| self.ip_filter.is_permitted(*ip))
            .map(|ip| SocketAddr::new(ip.to_canonical(), port))
            .take(MAX_ADDRESSES)
            .collect();
        if addresses.is_empty() { Err(DialError::NotPublic) } else { Ok(addresses) }
    }

    pub(super) async fn lookup_srv(&self, service: &str) -> Result<Option<(String, u16)>, DialError> {
        let preferred_record = lookup_records(&self.cached_resolver, service, RecordType::SRV)
            .await?
            .into_iter()
            .filter_map(|record| match record {
                RData::SRV(srv) if !srv.target.is_root() && srv.port != 0 => Some(srv),
                _ => None,
            })
            .min_by_key(|srv| (srv.priority, std::cmp::Reverse(srv.weight)));
        Ok(preferred_record.map(|srv| (srv.target.to_ascii().trim_end_matches('.').to_owned(), srv.port)))
    }

    pub(super) async fn lookup_txt(&self, host: &str) -> Result<Vec<String>, DialError> {
        let records = lookup_records(&self.uncached_resolver, host, RecordType::TXT).await?;
        Ok(records
            .into_iter()
            .filter_map(|record| match record {
                RData::TXT(txt) => Some(String::from_utf8_lossy_owned(txt.txt_data.concat())),
                _ => None,
            })
            .collect())
    }
}

fn build_resolver_config(name_servers: &[SocketAddr]) -> (ResolverConfig, ResolverOpts) {
    if name_servers.is_empty() {
        match system_conf::read_system_conf() {
            Ok(system_config) => return system_config,
            // Without name servers, IP literals and the hosts file still work.
            Err(error) => {
                tracing::warn!(%error, "no name servers are configured, so host names will not resolve")
            }
        }
    }
    let servers = name_servers.iter().map(|address| {
        let mut server = NameServerConfig::udp_and_tcp(address.ip());
        for connection in &mut server.connections {
            connection.port = address.port();
        }
        server
    });
    (ResolverConfig::from_name_servers(servers.collect()), ResolverOpts::default())
}

async fn lookup_records(
    resolver: &TokioResolver,
    host: &str,
    record_type: RecordType,
) -> Result<Vec<RData>, DialError> {
    match Box::pin(resolver.lookup(parse_name(host)?, record_type)).await {
        Ok(lookup) => Ok(lookup.answers().iter().map(|record| record.data.clone()).collect()),
        Err(error) if error.is_no_records_found() => Ok(Vec::new()),
        Err(error) => Err(classify_error(error)),
    }
}

/// The system's search domains apply only to a single-label `host`, such as a container name.
fn parse_name(host: &str) -> Result<Name, DialError> {
    let mut name = Name::from_ascii(host).map_err(|_| DialError::NoSuchName)?;
    name.set_fqdn(host.contains('.'));
    Ok(name)
}

fn classify_error(error: NetError) -> DialError {
    match error {
        NetError::Io(io_error) if is_local_error(&*io_error) => DialError::ResourcesExhausted,
        NetError::Busy => DialError::ResourcesExhausted,
        _ if error.is_no_records_found() => DialError::NoSuchName,
        _ => DialError::LookupFailed,
    }
}
