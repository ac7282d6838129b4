//! Minecraft protocols and formats, independent of the database and the web layer.

pub mod address;
pub mod handshake;
pub mod login;
pub mod motd;
pub mod names;
pub mod packet;
pub mod ping;
pub mod version;
pub mod votifier;
