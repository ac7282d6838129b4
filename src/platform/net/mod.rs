//! Outbound connections to user-supplied addresses.

mod dialer;
mod dns;
mod error;
mod http;
mod ip_filter;

pub use dialer::{Dialer, ResolvedAddresses};
pub use error::{DialError, is_local_error};
pub use http::{ResponseBodyError, read_limited_body};
pub use ip_filter::{IpFilter, is_documentation_address};
