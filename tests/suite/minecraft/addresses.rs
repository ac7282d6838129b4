//! Parsing of server addresses from user input.

use votestone::minecraft::address::{Address, AddressError};
use votestone::platform::net::IpFilter;

use crate::support::cases::{get_string, load_cases};

#[test]
fn address_parsing_matches_recorded_cases() {
    for case in load_cases("addresses") {
        let expected = match case["expect"]["refused"].as_str() {
            None => Ok(Address {
                host: get_string(&case["expect"], "host").to_owned(),
                port: serde_json::from_value(case["expect"]["port"].clone()).unwrap(),
            }),
            Some("empty") => Err(AddressError::Empty),
            Some("space_inside") => Err(AddressError::ContainsWhitespace),
            Some("bad_port") => Err(AddressError::InvalidPort),
            Some("has_path") => Err(AddressError::HasPath),
            Some("connection_id") => Err(AddressError::ContainsAtSign),
            Some("private_address") => Err(AddressError::Private),
            Some(error_code) => panic!("unknown error code {error_code:?} in addresses.json"),
        };
        assert_eq!(Address::parse_public(get_string(&case, "typed"), &IpFilter::new(vec![])), expected, "{case}");
        if let Ok(address) = expected {
            assert_eq!(address.to_string().parse(), Ok(address));
        }
    }
}

#[test]
fn non_canonical_ips_and_malformed_hosts_are_rejected() {
    for input in ["2130706433", "0x7f.1", "1.2.3", "010.0.0.1", "256.1.1.1", "a..b", ":25565", "a:b:1", "[::1"] {
        assert_eq!(input.parse::<Address>(), Err(AddressError::InvalidHost), "{input}");
    }
}

#[test]
fn loopback_is_accepted_only_when_allowlisted() {
    let loopback_filter = IpFilter::new(vec!["127.0.0.0/8".parse().unwrap()]);
    for input in ["localhost", "LOCALHOST.:8192", "game.localhost", "127.0.0.1", "[::ffff:127.0.0.1]:1"] {
        assert_eq!(Address::parse_public(input, &IpFilter::new(vec![])), Err(AddressError::Private), "{input}");
        assert!(Address::parse_public(input, &loopback_filter).is_ok(), "{input}");
    }
}
