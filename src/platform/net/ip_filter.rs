//! Decides which user-supplied IP addresses the site may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use ipnet::IpNet;

/// Non-public IPv4 ranges, in addition to [`DOCUMENTATION_RANGES`].
const NON_PUBLIC_V4_RANGES: [IpNet; 11] = [
    build_v4_range([0, 0, 0, 0], 8),      // this host
    build_v4_range([10, 0, 0, 0], 8),     // private
    build_v4_range([100, 64, 0, 0], 10),  // carrier-grade NAT
    build_v4_range([127, 0, 0, 0], 8),    // loopback
    build_v4_range([169, 254, 0, 0], 16), // link-local
    build_v4_range([172, 16, 0, 0], 12),  // private
    build_v4_range([192, 0, 0, 0], 24),   // protocol assignments
    build_v4_range([192, 88, 99, 0], 24), // 6to4 relays
    build_v4_range([192, 168, 0, 0], 16), // private
    build_v4_range([198, 18, 0, 0], 15),  // benchmarking
    build_v4_range([224, 0, 0, 0], 3),    // multicast, reserved and broadcast
];
const DOCUMENTATION_RANGES: [IpNet; 5] = [
    build_v4_range([192, 0, 2, 0], 24),
    build_v4_range([198, 51, 100, 0], 24),
    build_v4_range([203, 0, 113, 0], 24),
    build_v6_range(0x2001, 0xdb8, 32),
    build_v6_range(0x3fff, 0, 20),
];
const GLOBAL_UNICAST_V6_RANGE: IpNet = build_v6_range(0x2000, 0, 3);
/// IETF protocol assignments (including Teredo) and 6to4. Both can tunnel to any IPv4 address.
const TUNNEL_V6_RANGES: [IpNet; 2] = [build_v6_range(0x2001, 0, 23), build_v6_range(0x2002, 0, 16)];
const NAT64_RANGE: IpNet = build_v6_range(0x64, 0xff9b, 96);

const fn build_v4_range([a, b, c, d]: [u8; 4], prefix_length: u8) -> IpNet {
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(a, b, c, d)), prefix_length)
}

const fn build_v6_range(a: u16, b: u16, prefix_length: u8) -> IpNet {
    IpNet::new_assert(IpAddr::V6(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0)), prefix_length)
}

/// Permits public addresses and the operator's `allowed_ranges`.
#[derive(Clone, Debug)]
pub struct IpFilter {
    allowed_ranges: Arc<[IpNet]>,
}

impl IpFilter {
    pub fn new(allowed_ranges: Vec<IpNet>) -> Self {
        Self { allowed_ranges: allowed_ranges.into() }
    }

    /// Permits every address. Only for addresses that the operator supplied.
    pub fn allow_all() -> Self {
        Self::new(vec![build_v4_range([0; 4], 0), build_v6_range(0, 0, 0)])
    }

    pub fn is_permitted(&self, ip: IpAddr) -> bool {
        let ip = ip.to_canonical();
        is_in_ranges(&self.allowed_ranges, ip) || is_public(ip)
    }
}

/// Whether `ip` is in a range reserved for documentation, which is not routable.
pub fn is_documentation_address(ip: IpAddr) -> bool {
    is_in_ranges(&DOCUMENTATION_RANGES, ip)
}

fn is_public(ip: IpAddr) -> bool {
    match ip {
        _ if is_documentation_address(ip) => false,
        IpAddr::V4(_) => !is_in_ranges(&NON_PUBLIC_V4_RANGES, ip),
        IpAddr::V6(ipv6) if NAT64_RANGE.contains(&ip) => {
            let [.., a, b, c, d] = ipv6.octets();
            is_public(IpAddr::from([a, b, c, d]))
        }
        IpAddr::V6(_) => GLOBAL_UNICAST_V6_RANGE.contains(&ip) && !is_in_ranges(&TUNNEL_V6_RANGES, ip),
    }
}

fn is_in_ranges(ranges: &[IpNet], ip: IpAddr) -> bool {
    ranges.iter().any(|range| range.contains(&ip))
}
