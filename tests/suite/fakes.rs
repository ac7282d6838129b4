//! Checks the fake receiver against transcripts recorded from the real plugins.

use std::time::Duration;

use aws_lc_rs::rsa::{Pkcs1PublicEncryptingKey, PublicEncryptingKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout, timeout_at};
use votestone::fakes::{FakeReceiver, PluginKind};
use votestone::minecraft::votifier::wire;

use crate::support::cases::{get_string, load_case_file, load_cases};
use crate::support::network::get_far_deadline;

const TOKEN: &str = "7j302r4n9m1vq0c8k5t6b2h1ds";
const SERVICE_TOKEN: &str = "tökén";
const READ_TIMEOUT: Duration = Duration::from_millis(35);
/// Cases that need settings that the fake receiver lacks: v1 disabled, throttling and PROXY headers.
const UNSUPPORTED_CASES: [&str; 3] = ["v1_when_disabled", "v2_good_after_20_failures", "v2_proxy_header"];

#[tokio::test]
async fn fake_receiver_matches_recorded_transcripts() {
    let mut transcripts = load_cases("votifier_transcripts");
    transcripts.retain(|case| !UNSUPPORTED_CASES.contains(&get_string(case, "case")));
    // Build the v1 blocks before connecting: some need thousands of encryptions, which would exceed the VotifierPlus
    // read timeout.
    let key = FakeReceiver::start_server(PluginKind::Classic).await.unwrap().public_key();
    let mut block_cache = std::collections::HashMap::new();
    let blocks: Vec<_> = transcripts
        .iter()
        .map(|case| block_cache.entry(get_string(case, "case")).or_insert_with(|| build_v1_block(case, &key)).clone())
        .collect();
    join_all(transcripts.iter().zip(blocks).map(|(case, block)| replay_transcript(case, block))).await;
}

async fn replay_transcript(case: &Value, block: Option<Vec<u8>>) {
    let (name, plugin_name) = (get_string(case, "case"), get_string(case, "receiver"));
    let label = format!("{name} on {plugin_name}");
    let receiver = start_receiver(plugin_name).await;
    let mut stream = BufReader::new(TcpStream::connect(receiver.address()).await.unwrap());
    stream.get_ref().set_nodelay(true).unwrap();

    let mut greeting = String::new();
    stream.read_line(&mut greeting).await.unwrap();
    let recorded_greeting = Some(get_string(case, "greeting")).filter(|line| !line.is_empty()).unwrap_or(&greeting);
    let (challenge, recorded_challenge) = (extract_challenge(&greeting), extract_challenge(recorded_greeting));
    assert_eq!(greeting.replace(&challenge, ""), recorded_greeting.replace(&recorded_challenge, ""), "{label}");

    let message = block.or_else(|| build_v2_frame(case, &recorded_challenge, &challenge)).unwrap_or_default();
    let split_index = case["split_at"].as_i64().map_or(0, |offset| offset.rem_euclid(message.len() as i64) as usize);
    // Ignore write errors: in some cases the receiver is expected to have closed already.
    let _ = stream.write_all(&message[..split_index]).await;
    if split_index > 0 || name == "v2_wait_2.5s" {
        replay_sender_delay(if split_index > 0 { 300 } else { 2500 }).await;
    }
    let _ = stream.write_all(&message[split_index..]).await;
    if name.ends_with("half_close") || case["end"] == "sender closed" {
        let _ = stream.shutdown().await;
    }

    let mut reply = String::new();
    if case["end"] == "timeout" {
        // The recording client's read timed out. Repeated reads keep the receiver polled if the process stalls.
        for _ in 0..10 {
            assert!(
                timeout(READ_TIMEOUT, stream.read_u8()).await.is_err(),
                "{label}: expected the connection to stay open with no data"
            );
        }
    } else {
        let _read_result = timeout_at(get_far_deadline(), stream.read_to_string(&mut reply)).await.expect(&label);
    }
    if case["end"] != "sender closed" {
        assert_eq!(normalize_reply(&reply), normalize_reply(get_string(case, "reply")), "{label}");
    }
    let votes: Vec<_> =
        receiver.votes().iter().map(|vote| json!([vote.username, vote.address, vote.timestamp])).collect();
    let recorded_votes = case["votes_delivered"].as_array().unwrap().iter();
    let recorded_votes: Vec<_> =
        recorded_votes.map(|vote| json!([vote["username"], vote["address"], vote["timestamp"]])).collect();
    assert_eq!(votes, recorded_votes, "{label}");
}

/// Pauses as the deliberately slow sender in a transcript did. It sleeps in ten steps, so that the receiver task is
/// still polled during the delay if the whole process stalls.
async fn replay_sender_delay(milliseconds: u64) {
    for _ in 0..10 {
        sleep(Duration::from_millis(milliseconds / 10)).await;
    }
}

async fn start_receiver(plugin_name: &str) -> FakeReceiver {
    let plugin = match plugin_name {
        _ if plugin_name.starts_with("nuvotifier") => PluginKind::NuVotifier,
        _ if plugin_name.starts_with("classic") => PluginKind::Classic,
        _ if plugin_name.ends_with("(default)") => PluginKind::VotifierPlusV1,
        _ => PluginKind::VotifierPlus,
    };
    let receiver = FakeReceiver::start_server(plugin).await.unwrap();
    let tokens = [("Own", SERVICE_TOKEN), ("default", TOKEN)];
    receiver.set_tokens(if plugin_name.contains("no default") { &tokens[..1] } else { &tokens });
    receiver
}

fn extract_challenge(greeting: &str) -> String {
    greeting.split_whitespace().nth(2).unwrap_or("no challenge").to_owned()
}

/// Returns `reply` without the error text that contains Java internals or random bytes.
fn normalize_reply(reply: &str) -> Value {
    let Ok(mut fields) = serde_json::from_str::<Value>(reply) else {
        return reply.into();
    };
    let error = fields["error"].as_str().unwrap_or_default();
    if fields["cause"] != "CorruptedFrameException" && !error.contains("Unknown service") {
        fields["error"].take();
    }
    json!([fields, reply.ends_with("\r\n")])
}

fn build_v2_frame(case: &Value, recorded_challenge: &str, challenge: &str) -> Option<Vec<u8>> {
    let payload = case["payload"].as_str()?.replace(recorded_challenge, challenge);
    let token = match get_string(case, "case") {
        "v2_wrong_token" => "wrong",
        "v2_token_trailing_space" => &format!("{TOKEN} "),
        "v2_own_service_token_utf8" | "v2_own_service_other_case" => SERVICE_TOKEN,
        _ => TOKEN,
    };
    // Challenge lengths vary, and some cases test the exact body length, so pad or trim to `body_len`.
    let length = case["body_len"].as_u64()? as usize;
    let build_body =
        |payload: &str| json!({"payload": payload, "signature": wire::sign_payload(token, payload)}).to_string();
    let excess_bytes = build_body(&payload).len().saturating_sub(length);
    let is_length_case = get_string(case, "case").starts_with("v2_body");
    let payload = if is_length_case { payload.replacen('x', "", excess_bytes) } else { payload };
    let body = format!("{:<length$}", build_body(&payload));
    Some([&wire::V2_MAGIC[..], &(body.len() as u16).to_be_bytes(), body.as_bytes()].concat())
}

fn build_v1_block(case: &Value, receiver_key: &str) -> Option<Vec<u8>> {
    let (name, plaintext) = (get_string(case, "case"), case["plaintext"].as_str()?);
    let vectors = load_case_file("votifier_vectors");
    let key = if name == "v1_wrong_key" { get_string(&vectors["v1_key"], "public_spki_base64") } else { receiver_key };
    let key = PublicEncryptingKey::from_der(&STANDARD.decode(key).unwrap()).unwrap();
    let key = Pkcs1PublicEncryptingKey::new(key).unwrap();
    let prefix = hex::decode(name.strip_prefix("v1_cipher_starts_").unwrap_or_default()).unwrap();
    let mut block = vec![0; 256];
    loop {
        key.encrypt(plaintext.as_bytes(), &mut block).unwrap();
        let has_expected_prefix = match prefix[..] {
            [] => !matches!(block[0], 0x7B | 0x73),
            // As in the recording, the next two bytes must parse as a length above the v2 limit.
            [0x73, 0x3A] => block.starts_with(&prefix) && block[2] > 3,
            _ => block.starts_with(&prefix),
        };
        if has_expected_prefix {
            block.extend((name == "v1_trailing_byte").then_some(b'\n'));
            return Some(block);
        }
    }
}
