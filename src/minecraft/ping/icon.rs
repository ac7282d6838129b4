//! Validates the icon in a Java status response.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use image::{ImageFormat, ImageReader, Limits};

const MAX_ICON_BYTES: usize = 64 * 1024;
/// The game requires 64×64 pixels, but some servers send larger icons.
const MAX_SIDE_PIXELS: u32 = 256;
const MAX_DECODER_BYTES: u64 = 2 * 1024 * 1024;

/// Returns the PNG in `data_url` if it is within the size limits and decodes successfully.
pub(super) fn parse_icon(data_url: &str) -> Option<Vec<u8>> {
    let (_, base64) = data_url.split_once(',').filter(|_| data_url.len() <= 2 * MAX_ICON_BYTES)?;
    let base64: String = base64.split_ascii_whitespace().collect();
    let png = STANDARD_NO_PAD.decode(base64.trim_end_matches('=')).ok().filter(|png| png.len() <= MAX_ICON_BYTES)?;

    let mut limits = Limits::default();
    limits.max_image_width = Some(MAX_SIDE_PIXELS);
    limits.max_image_height = Some(MAX_SIDE_PIXELS);
    limits.max_alloc = Some(MAX_DECODER_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(&png), ImageFormat::Png);
    reader.limits(limits);
    reader.decode().is_ok().then_some(png)
}
