//! The backup file format.
//!
//! A gzip stream that contains a line with the format version, a JSON header line, and each table's rows in `COPY` text
//! format, terminated by the line `\.`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use anyhow::{Context, ensure};
use chrono::{DateTime, Utc};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::schema::{self, TableSchema};

const MAGIC_PREFIX: &[u8] = b"Votestone backup, format ";
const FORMAT_VERSION: &[u8] = b"1\n";
/// Cannot match a row, because `COPY` escapes every backslash in a value.
const END_OF_TABLE: &[u8] = b"\\.\n";
/// Well above the size of the largest row, which contains a banner image.
const MAX_LINE_BYTES: u64 = 64 << 20;
const CHUNK_BYTES: usize = 64 << 10;
const CORRUPTED_FILE_MESSAGE: &str = "the file is truncated or corrupted. Copy it again, or use another backup";

#[derive(Debug, Serialize, Deserialize)]
pub struct BackupHeader {
    /// Version of the last migration applied to the data.
    pub migration: i64,
    pub taken_at: DateTime<Utc>,
    pub key_fingerprint: [u8; 32],
    /// The last value of each sequence that has been used.
    pub sequences: BTreeMap<String, i64>,
    /// Tables, in the order of their rows in the file.
    pub tables: Vec<TableSchema>,
}

pub struct BackupWriter<W: Write>(BufWriter<GzEncoder<W>>);

impl<W: Write> BackupWriter<W> {
    pub fn new(output: W, header: &BackupHeader) -> io::Result<Self> {
        let mut output = BufWriter::with_capacity(CHUNK_BYTES, GzEncoder::new(output, Compression::fast()));
        output.write_all(&[MAGIC_PREFIX, FORMAT_VERSION, &serde_json::to_vec(header)?, b"\n"].concat())?;
        Ok(Self(output))
    }

    pub fn write_row(&mut self, row_bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(row_bytes)
    }

    pub fn end_table(&mut self) -> io::Result<()> {
        self.0.write_all(END_OF_TABLE)
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
    }
}

pub struct BackupReader {
    input: BufReader<MultiGzDecoder<File>>,
    is_at_end_of_table: bool,
}

impl BackupReader {
    /// Reads the header. Fails if `file` is not a backup, or has a newer format or an unknown migration.
    pub fn open(file: File) -> anyhow::Result<(BackupHeader, Self)> {
        let mut reader = Self { input: BufReader::new(MultiGzDecoder::new(file)), is_at_end_of_table: false };
        let (mut magic_prefix, mut format_version, mut header) = ([0; MAGIC_PREFIX.len()], Vec::new(), Vec::new());
        ensure!(
            reader.input.read_exact(&mut magic_prefix).is_ok() && magic_prefix == MAGIC_PREFIX,
            "it does not begin like a file from `votestone backup`. Pass that file as it was written, not decompressed"
        );
        reader.read_line(&mut format_version)?;
        ensure!(
            format_version == FORMAT_VERSION,
            "this backup was written by a newer Votestone. Run that version or a later one"
        );
        reader.read_line(&mut header)?;
        let header: BackupHeader = serde_json::from_slice(&header).context(CORRUPTED_FILE_MESSAGE)?;
        schema::check_version_supported(header.migration, "backup")?;
        Ok((header, reader))
    }

    /// Returns about `CHUNK_BYTES` of complete rows of the current table. Returns `None` at the end of the table, and
    /// advances to the next table.
    pub fn read_rows(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let mut rows = Vec::new();
        while !self.is_at_end_of_table && rows.len() < CHUNK_BYTES {
            let line_offset = rows.len();
            self.read_line(&mut rows)?;
            if &rows[line_offset..] == END_OF_TABLE {
                rows.truncate(line_offset);
                self.is_at_end_of_table = true;
            }
        }
        if rows.is_empty() {
            self.is_at_end_of_table = false;
            return Ok(None);
        }
        Ok(Some(rows))
    }

    /// Reads to the end of the stream, where the gzip decoder verifies the CRC of all the data.
    pub fn verify_checksum(mut self) -> anyhow::Result<()> {
        io::copy(&mut self.input, &mut io::sink()).map(drop).context(CORRUPTED_FILE_MESSAGE)
    }

    fn read_line(&mut self, buffer: &mut Vec<u8>) -> anyhow::Result<()> {
        let length =
            self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', buffer).context(CORRUPTED_FILE_MESSAGE)?;
        ensure!(length > 0 && buffer.ends_with(b"\n"), CORRUPTED_FILE_MESSAGE);
        Ok(())
    }
}
