//! The Minecraft and Votifier protocols, over real loopback sockets.

mod addresses;
mod bedrock_ping;
mod java_ping;
mod login;
mod malformed_input;
mod motd;
mod names;
mod secrets;
mod versions;
mod votifier;
mod votifier_wire;

use votestone::minecraft::votifier::VotePayload;

const SAMPLE_VOTE: VotePayload<'static> =
    VotePayload { service: "ExampleList", username: "Notch", uuid: None, timestamp_ms: 1_700_000_000_000 };
