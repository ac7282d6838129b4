//! Compares encoded Votifier messages with recorded ones that the real NuVotifier accepted.

use aws_lc_rs::rsa::{Pkcs1PrivateDecryptingKey, Pkcs1PublicEncryptingKey, PrivateDecryptingKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use votestone::minecraft::votifier::{VotePayload, wire};

use super::SAMPLE_VOTE;
use crate::support::cases::{get_string, load_case_file};

const VOTER_ADDRESS: &str = "203.0.113.7";

fn load_recorded_keys() -> (Pkcs1PublicEncryptingKey, Pkcs1PrivateDecryptingKey) {
    let der =
        STANDARD.decode(get_string(&load_case_file("votifier_vectors")["v1_key"], "private_pkcs8_base64")).unwrap();
    let private_key = PrivateDecryptingKey::from_pkcs8(&der).unwrap();
    (
        Pkcs1PublicEncryptingKey::new(private_key.public_key()).unwrap(),
        Pkcs1PrivateDecryptingKey::new(private_key).unwrap(),
    )
}

#[test]
fn v2_frames_match_recorded_bytes() {
    for case in load_case_file("votifier_vectors")["v2_accepted"].as_array().unwrap() {
        let payload: Value = serde_json::from_str(get_string(case, "payload")).unwrap();
        let vote = VotePayload {
            service: get_string(&payload, "serviceName"),
            username: get_string(&payload, "username"),
            uuid: payload["uuid"].as_str().map(|uuid| uuid.parse().unwrap()),
            timestamp_ms: payload["timestamp"].as_i64().unwrap(),
        };
        let frame = wire::encode_v2_frame(
            get_string(case, "token"),
            &vote,
            get_string(&payload, "address"),
            get_string(case, "challenge"),
        );
        assert_eq!(hex::encode(frame.unwrap()), get_string(case, "frame_hex"), "{}", case["case"]);
    }
}

#[test]
fn v1_block_decrypts_to_recorded_plaintext() {
    let (public_key, private_key) = load_recorded_keys();
    let recorded_block =
        hex::decode(get_string(&load_case_file("votifier_vectors")["v1_accepted"][0], "frame_hex")).unwrap();
    let block = wire::encode_v1_block(&public_key, &SAMPLE_VOTE, VOTER_ADDRESS).unwrap();
    assert_eq!(block.len(), recorded_block.len());
    assert_eq!(
        private_key.decrypt(&block, &mut [0; 256]).unwrap(),
        private_key.decrypt(&recorded_block, &mut [0; 256]).unwrap()
    );
}

/// Without re-encryption, about one block in 256 would start with `{`.
#[test]
fn v1_block_never_has_another_protocol_prefix() {
    let (public_key, _) = load_recorded_keys();
    for _ in 0..4000 {
        let block = wire::encode_v1_block(&public_key, &SAMPLE_VOTE, VOTER_ADDRESS).unwrap();
        assert!(!matches!(block[..], [0x7B, ..] | [0x73, 0x3A, ..] | [0x16, 0x03, ..]));
    }
}

#[test]
fn v1_field_with_newline_is_rejected() {
    assert_eq!(
        wire::encode_v1_block(&load_recorded_keys().0, &VotePayload { username: "a\nb", ..SAMPLE_VOTE }, VOTER_ADDRESS),
        None
    );
}

#[test]
fn v2_length_is_exact_bounded_and_never_brace_byte() {
    let frames = (1..1100).filter_map(|service_length| {
        wire::encode_v2_frame(
            "token",
            &VotePayload { service: &"x".repeat(service_length), ..SAMPLE_VOTE },
            VOTER_ADDRESS,
            "c",
        )
    });
    let mut body_length = 0;
    for frame in frames {
        body_length = usize::from(u16::from_be_bytes([frame[2], frame[3]]));
        assert_eq!(body_length, frame.len() - 4);
        assert_ne!(frame[3], b'{');
    }
    assert_eq!(body_length, 1020);
}
