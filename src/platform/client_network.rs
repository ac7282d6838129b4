//! A client's network: the key for vote quotas and rate limits.

use std::net::{IpAddr, Ipv6Addr};

use chrono::{Datelike, NaiveDate};

use super::keys::Keys;

/// One IPv4 address or one IPv6 /64, the typical allocation for a household.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClientNetwork(Ipv6Addr);

impl From<IpAddr> for ClientNetwork {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64),
        })
    }
}

impl ClientNetwork {
    /// Returns a keyed hash, the only stored form of a voter's address. It changes with the month of `day`, which
    /// prevents long-term tracking.
    pub fn compute_hash(self, keys: &Keys, day: NaiveDate) -> i64 {
        let month_index = day.year() * 12 + day.month0().cast_signed();
        i64::from_be_bytes(
            keys.compute_short_hash("network", &[&self.0.octets()[..], &month_index.to_be_bytes()].concat()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_network(address: &str) -> ClientNetwork {
        address.parse::<IpAddr>().unwrap().into()
    }

    #[test]
    fn groups_by_ipv4_address_or_ipv6_prefix() {
        assert_eq!(parse_network("2001:db8:1:2::1"), parse_network("2001:db8:1:2:ffff::9"));
        assert_ne!(parse_network("2001:db8:1:2::1"), parse_network("2001:db8:1:3::1"));
        assert_eq!(parse_network("203.0.113.7"), parse_network("::ffff:203.0.113.7"));
        assert_ne!(parse_network("::ffff:203.0.113.7"), parse_network("::ffff:203.0.113.8"));
    }
}
