//! One connection to a Votifier receiver: read the greeting, write the vote, read the response.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};

use super::report::{ExchangeResult, SendReport, VotifierVersion};
use super::secret::SecretKind;
use super::wire::{self, ParseResult};
use super::{DEFAULT_PORT, VotePayload, VotifierSecret};
use crate::minecraft::address::Address;
use crate::platform::net::{DialError, Dialer};

/// The protocol requires an `address` field and v2 sends it unencrypted, so it is never the voter's real address.
const VOTER_ADDRESS: &str = "127.0.0.1";
/// Buffer capacity reserved before each read. Fits a typical greeting or response.
const READ_RESERVE_BYTES: usize = 256;
const MAX_RESPONSE_BYTES: usize = 4096;

/// Sends `vote` to the receiver at `address`. Returns by `deadline`, and writes nothing after it.
pub async fn send_vote(
    dialer: &Dialer,
    address: &Address,
    secret: &VotifierSecret,
    vote: &VotePayload<'_>,
    deadline: Instant,
) -> SendReport {
    send_vote_with_abort(dialer, address, secret, vote, deadline, std::future::pending()).await
}

/// Like [`send_vote`], but also stops, as on a timeout, when `abort_signal` resolves. Cancelling by dropping the future
/// would lose the report, which says whether the vote was written.
pub async fn send_vote_with_abort(
    dialer: &Dialer,
    address: &Address,
    secret: &VotifierSecret,
    vote: &VotePayload<'_>,
    deadline: Instant,
    abort_signal: impl Future<Output = ()>,
) -> SendReport {
    let mut exchange =
        VotifierExchange { deadline, timeout_result: ExchangeResult::DeadlineExceeded, read_buffer: Vec::new() };
    let run_result = tokio::select! {
        biased;
        run_result = timeout_at(deadline, exchange.run_protocol(dialer, address, secret, vote)) => run_result.ok(),
        () = abort_signal => None,
    };
    let (Ok(result) | Err(result)) = run_result.unwrap_or(Err(exchange.timeout_result));
    SendReport::new(if secret.is_token() { VotifierVersion::V2 } else { VotifierVersion::V1 }, result)
}

struct VotifierExchange {
    deadline: Instant,
    /// The result to report on a timeout. Updated before each step, so that one timer covers all steps.
    timeout_result: ExchangeResult,
    read_buffer: Vec<u8>,
}

impl VotifierExchange {
    /// Returns `Err` if the exchange ended before the vote was written.
    async fn run_protocol(
        &mut self,
        dialer: &Dialer,
        address: &Address,
        secret: &VotifierSecret,
        vote: &VotePayload<'_>,
    ) -> Result<ExchangeResult, ExchangeResult> {
        self.timeout_result = ExchangeResult::LookupFailed(DialError::LookupFailed);
        let port = address.port.unwrap_or(DEFAULT_PORT);
        let targets = dialer.resolve_host(&address.host, port).await.map_err(ExchangeResult::LookupFailed)?;

        self.timeout_result = ExchangeResult::ConnectFailed(DialError::TimedOut);
        let mut stream = targets.connect_tcp().await.map_err(ExchangeResult::ConnectFailed)?;

        self.timeout_result = ExchangeResult::GreetingTimeout;
        let greeting = loop {
            if !matches!(self.fill_buffer(&mut stream).await, Ok(1..)) {
                return Err(ExchangeResult::ClosedBeforeGreeting);
            }
            match wire::parse_greeting(&self.read_buffer) {
                ParseResult::Complete(greeting) => break greeting,
                ParseResult::Incomplete => {}
                ParseResult::Invalid => return Err(ExchangeResult::NotVotifier),
            }
        };
        let expects_response = secret.is_token() || greeting.acknowledges_v1;
        // Do not await between the greeting and the write: VotifierPlus closes the connection 2 s after its greeting.
        let message = match &*secret.0 {
            SecretKind::Token(token) => wire::encode_v2_frame(
                token,
                vote,
                VOTER_ADDRESS,
                greeting.challenge.ok_or(ExchangeResult::NoChallenge)?,
            ),
            SecretKind::PublicKey { key, .. } => wire::encode_v1_block(key, vote, VOTER_ADDRESS),
        };
        self.write_message(&mut stream, &message.ok_or(ExchangeResult::EncodingFailed)?).await?;

        // Some v1 receivers process a vote only at EOF, so half-close. A v2 frame is length-prefixed, and a half-close
        // would only leave our port in TIME_WAIT.
        if !secret.is_token() {
            // If the shutdown fails, the following read reports the error.
            let _ = stream.shutdown().await;
        }
        Ok(self.read_response(&mut stream, expects_response).await)
    }

    /// Writes `message` in one call, because VotifierPlus treats the first pause as the end of the message.
    async fn write_message(&mut self, stream: &mut TcpStream, message: &[u8]) -> Result<(), ExchangeResult> {
        // A suspended process can resume with the greeting readable and its lease already expired.
        if Instant::now() >= self.deadline {
            return Err(ExchangeResult::DeadlineExceeded);
        }
        // Detect a close that precedes the write, so that it is not interpreted as the response. `try_read` makes no
        // system call unless the socket is marked readable.
        match stream.try_read(&mut [0]) {
            Ok(1..) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => return Err(ExchangeResult::WriteFailed),
        }
        self.timeout_result = ExchangeResult::ResponseTimeout;
        stream.write_all(message).await.map_err(|_| ExchangeResult::WriteFailed)
    }

    async fn read_response(&mut self, stream: &mut TcpStream, expects_response: bool) -> ExchangeResult {
        self.read_buffer.clear();
        loop {
            match self.fill_buffer(stream).await {
                Ok(1..) => {}
                _ if !self.read_buffer.trim_ascii().is_empty() => return ExchangeResult::MalformedResponse,
                _ if expects_response => return ExchangeResult::ClosedWithoutResponse,
                Ok(0) => return ExchangeResult::ClosedAfterV1Write,
                Err(_) => return ExchangeResult::ReadFailed,
            }
            match wire::parse_response(&self.read_buffer) {
                ParseResult::Complete(response) => return ExchangeResult::Response(response),
                ParseResult::Incomplete if self.read_buffer.len() < MAX_RESPONSE_BYTES => {}
                _ => return ExchangeResult::MalformedResponse,
            }
        }
    }

    async fn fill_buffer(&mut self, stream: &mut TcpStream) -> io::Result<usize> {
        self.read_buffer.reserve(READ_RESERVE_BYTES);
        stream.read_buf(&mut self.read_buffer).await
    }
}
