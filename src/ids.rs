//! Typed row ids. This module imports nothing from the crate, so any module can refer to the rows of another.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

/// Defines a newtype that SQL, JSON, URLs and `Display` all treat as the bare integer.
macro_rules! define_id {
    ($name:ident, $integer:ty) => {
        #[derive(
            Debug,
            Clone,
            Copy,
            Default,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            serde::Serialize,
            serde::Deserialize,
            sqlx::Type,
        )]
        #[serde(transparent)]
        #[sqlx(transparent)]
        pub struct $name(pub $integer);

        /// `sqlx::query_as!` converts each column through this.
        impl From<$integer> for $name {
            fn from(id: $integer) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, ParseIntError> {
                text.parse().map(Self)
            }
        }
    };
}

define_id!(AccountId, i64);
define_id!(EndpointId, i32);
define_id!(ListingId, i32);
define_id!(VoidingId, i64);
