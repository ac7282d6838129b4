//! Java Edition packet framing: a VarInt length, a VarInt id, then the fields.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

const MAX_VARINT_BYTES: usize = 5;

/// Serialises a packet's id and fields. `into_bytes` prepends the length.
#[must_use]
pub struct PacketBuilder(Vec<u8>);

impl PacketBuilder {
    pub fn new(id: i32) -> Self {
        Self(Vec::new()).put_varint(id)
    }

    pub fn put_varint(mut self, value: i32) -> Self {
        let mut rest = value.cast_unsigned();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
        self
    }

    /// Appends a string or byte array, prefixed with its length as a VarInt.
    pub fn put_prefixed(self, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        self.put_varint(bytes.len() as i32).put_bytes(bytes)
    }

    pub fn put_bytes(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn into_bytes(self) -> Vec<u8> {
        Self(Vec::new()).put_prefixed(self.0).0
    }
}

/// A cursor over the unread bytes of a received packet.
pub struct PacketReader<'a>(pub &'a [u8]);

impl<'a> PacketReader<'a> {
    pub fn read_varint(&mut self) -> io::Result<i32> {
        let mut value = 0;
        for index in 0..MAX_VARINT_BYTES {
            let [byte] = self.read_array()?;
            value |= i32::from(byte & 0x7F) << (7 * index);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(build_malformed_error())
    }

    pub fn read_prefixed(&mut self) -> io::Result<&'a [u8]> {
        let length = usize::try_from(self.read_varint()?).map_err(|_| build_malformed_error())?;
        self.0.split_off(..length).ok_or_else(build_malformed_error)
    }

    pub fn read_string(&mut self) -> io::Result<&'a str> {
        str::from_utf8(self.read_prefixed()?).map_err(|_| build_malformed_error())
    }

    pub fn read_array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk().ok_or_else(build_malformed_error)?;
        self.0 = rest;
        Ok(*field)
    }
}

/// Reads one packet and returns the bytes after its id. Fails if the id is not `expected_id` or the length exceeds
/// `max_bytes`. The buffer grows with the bytes received, never with the declared length. `stream` should be buffered,
/// because the header is read one byte at a time.
pub async fn read_packet(
    stream: &mut (impl AsyncRead + Unpin),
    expected_id: u8,
    max_bytes: usize,
) -> io::Result<Vec<u8>> {
    let mut header = [0; MAX_VARINT_BYTES];
    for byte in &mut header {
        *byte = stream.read_u8().await?;
        if *byte < 0x80 {
            break;
        }
    }
    let length = usize::try_from(PacketReader(&header).read_varint()?).map_err(|_| build_malformed_error())?;
    if !(1..=max_bytes).contains(&length) || stream.read_u8().await? != expected_id {
        return Err(build_malformed_error());
    }
    let mut fields = Vec::new();
    if stream.take(length as u64 - 1).read_to_end(&mut fields).await? < length - 1 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(fields)
}

pub fn build_malformed_error() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "malformed or unexpected Minecraft packet")
}
