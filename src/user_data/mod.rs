//! Export and deletion of an account's data, across every feature that stores some.

pub mod deletion;
pub mod export;
