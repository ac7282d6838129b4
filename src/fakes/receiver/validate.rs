//! Validates a vote message as each Votifier plugin does.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Instant;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::{DEFAULT_SERVICE, PluginKind, ReceivedVote};
use crate::minecraft::login::LoginKey;
use crate::minecraft::votifier::wire::MAX_V2_BODY_BYTES;

pub(super) const V1_BLOCK_BYTES: usize = 256;
const MAX_NAME_LENGTH: usize = 16;

/// Key generation is slow, so one key is generated lazily and shared by the process.
pub(super) static RSA_KEY: LazyLock<LoginKey> =
    LazyLock::new(|| LoginKey::generate_pair().expect("RSA key generation should succeed"));

/// A rejection in NuVotifier's error format. No other plugin reports a reason.
pub(super) struct PluginError {
    cause: &'static str,
    error: String,
}

impl PluginError {
    fn from_corrupted_frame(error: &str) -> Self {
        Self { cause: "CorruptedFrameException", error: error.to_owned() }
    }

    fn from_decoder_error(error: impl ToString) -> Self {
        Self { cause: "DecoderException", error: error.to_string() }
    }

    pub(super) fn to_response(&self) -> String {
        let error = Value::from(self.error.as_str());
        format!("{{\"status\":\"error\",\"cause\":\"{}\",\"error\":{error}}}\r\n", self.cause)
    }
}

pub(super) fn validate_v1(message: &[u8], plugin: PluginKind) -> Result<ReceivedVote, PluginError> {
    let block = message
        .get(..V1_BLOCK_BYTES)
        .filter(|_| plugin != PluginKind::NuVotifier || message.len() == V1_BLOCK_BYTES)
        .ok_or_else(|| PluginError::from_corrupted_frame("Not one block"))?;
    let plaintext = RSA_KEY.decrypt_block(block).ok_or_else(|| PluginError::from_corrupted_frame("Wrong key"))?;
    // The plugins decode each byte as one character, which corrupts non-ASCII text.
    let plaintext: String = plaintext.iter().map(|&byte| char::from(byte)).collect();
    match plaintext.split('\n').collect::<Vec<_>>()[..] {
        ["VOTE", service, username, address, timestamp, ..] => Ok(ReceivedVote {
            service: service.to_owned(),
            username: username.to_owned(),
            address: address.to_owned(),
            timestamp: timestamp.to_owned(),
            uuid: None,
            received_at: Instant::now(),
        }),
        _ => Err(PluginError::from_corrupted_frame("Not a vote")),
    }
}

pub(super) fn validate_v2(
    message: &[u8],
    plugin: PluginKind,
    challenge: &str,
    tokens: &HashMap<String, String>,
) -> Result<ReceivedVote, PluginError> {
    let is_nuvotifier = plugin == PluginKind::NuVotifier;
    let body = if is_nuvotifier { extract_frame_body(message)? } else { skip_to_first_brace(message) };
    let body: Value = serde_json::from_slice(body).map_err(PluginError::from_decoder_error)?;
    let payload_json = get_string_field(&body, "payload")?;
    let payload: Value = serde_json::from_str(&payload_json).map_err(PluginError::from_decoder_error)?;
    if get_string_field(&payload, "challenge")? != challenge {
        return Err(PluginError::from_corrupted_frame("Challenge is not valid"));
    }

    let service = get_string_field(&payload, "serviceName")?;
    let token = tokens.get(&service).or_else(|| tokens.get(DEFAULT_SERVICE)).ok_or_else(|| {
        PluginError::from_decoder_error(format!("java.lang.RuntimeException: Unknown service '{service}'"))
    })?;
    let signature = STANDARD.decode(get_string_field(&body, "signature")?).map_err(PluginError::from_decoder_error)?;
    // Use a different HMAC implementation from the sender's, so that a bug there is detected.
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes()), payload_json.as_bytes(), &signature)
        .map_err(|_| PluginError::from_corrupted_frame("Signature is not valid (invalid token?)"))?;

    let vote = ReceivedVote {
        service,
        username: get_string_field(&payload, "username")?,
        address: get_string_field(&payload, "address")?,
        timestamp: get_string_field(&payload, "timestamp")?,
        uuid: get_string_field(&payload, "uuid").ok(),
        received_at: Instant::now(),
    };
    if is_nuvotifier {
        validate_nuvotifier_fields(&vote, &payload)?;
    } else if [&vote.service, &vote.username, &vote.address].iter().any(|field| field.trim().is_empty()) {
        return Err(PluginError::from_corrupted_frame("Empty field"));
    }
    Ok(vote)
}

/// Every plugin except NuVotifier silently truncates the name to [`MAX_NAME_LENGTH`] characters.
pub(super) fn truncate_username(mut vote: ReceivedVote, plugin: PluginKind) -> ReceivedVote {
    if plugin != PluginKind::NuVotifier {
        vote.username = vote.username.chars().take(MAX_NAME_LENGTH).collect();
    }
    vote
}

fn validate_nuvotifier_fields(vote: &ReceivedVote, payload: &Value) -> Result<(), PluginError> {
    if payload.get("uuid").is_some() {
        get_string_field(payload, "uuid")?.parse::<uuid::fmt::Hyphenated>().map_err(PluginError::from_decoder_error)?;
    }
    if payload.get("additionalData").is_some() {
        STANDARD.decode(get_string_field(payload, "additionalData")?).map_err(PluginError::from_decoder_error)?;
    }
    if vote.username.encode_utf16().count() > MAX_NAME_LENGTH {
        return Err(PluginError::from_corrupted_frame("Username too long"));
    }
    Ok(())
}

fn extract_frame_body(message: &[u8]) -> Result<&[u8], PluginError> {
    let [_, _, high, low, rest @ ..] = message else {
        return Err(PluginError::from_corrupted_frame("Frame is truncated"));
    };
    let length = usize::from(u16::from_be_bytes([*high, *low]));
    if length > MAX_V2_BODY_BYTES {
        let error = format!("Adjusted frame length exceeds 1024: {} - discarded", length + 4);
        return Err(PluginError { cause: "TooLongFrameException", error });
    }
    rest.get(..length).ok_or_else(|| PluginError::from_corrupted_frame("Frame is truncated"))
}

/// VotifierPlus skips the header by searching for the first `{`, which may be a byte of the length field.
fn skip_to_first_brace(message: &[u8]) -> &[u8] {
    &message[message.iter().position(|&byte| byte == b'{').unwrap_or(0)..]
}

fn get_string_field(object: &Value, field: &str) -> Result<String, PluginError> {
    match &object[field] {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(PluginError::from_decoder_error(format!("Missing {field}"))),
    }
}
