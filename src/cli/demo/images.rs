//! Generates icons and banners for the sample listings from their base colour.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};

use super::samples::SampleListing;

const DARK_RGB: [f32; 3] = [16.0, 18.0, 32.0];
const WHITE_RGB: [f32; 3] = [255.0; 3];

/// Returns a 64x64 PNG of an isometric block.
pub fn render_icon(sample: &SampleListing) -> anyhow::Result<Vec<u8>> {
    render_png(sample, 64, 64, |x, y| {
        let (offset_x, offset_y) = ((x - 31.5) / 21.0, (y - 20.0) / 11.0);
        let depth = (offset_y - 1.0 + offset_x.abs()) / 2.2;
        let texture_noise = |a: f32, b: f32| 0.22 * compute_noise(sample, (a * 4.0).floor(), (b * 4.0).floor());
        if offset_x.abs() + offset_y.abs() <= 1.0 {
            0.1 + texture_noise((offset_x + offset_y + 1.0) / 2.0, (offset_y - offset_x + 1.0) / 2.0)
        } else if offset_x.abs() <= 1.0 && (0.0..1.0).contains(&depth) {
            texture_noise(offset_x, depth + 2.0) - if offset_x < 0.0 { 0.25 } else { 0.52 }
        } else {
            -0.72 - y / 400.0
        }
    })
}

/// Returns a 1200x160 PNG of hills and a square sun.
pub fn render_banner(sample: &SampleListing) -> anyhow::Result<Vec<u8>> {
    render_png(sample, 1200, 160, |x, y| {
        let (x, y) = ((x / 8.0).floor(), (y / 8.0).floor());
        let hill_layer = [3.0, 2.0, 1.0].into_iter().find(|&layer: &f32| {
            let phase = x / (4.0 + 2.0 * layer) + 9.0 * compute_noise(sample, layer, 0.0);
            y > 5.5 + 3.6 * layer + 2.0 * phase.sin() + (phase * 2.3).sin()
        });
        match hill_layer {
            Some(layer) => 0.04 * compute_noise(sample, x, y) - 0.27 * layer,
            None if (88.0..93.0).contains(&x) && (2.0..7.0).contains(&y) => 0.92,
            None => 0.05 + y / 22.0,
        }
    })
}

/// `get_brightness(x, y)` ranges from -1 (`DARK_RGB`) through 0 (`sample.colour`) to 1 (`WHITE_RGB`).
fn render_png(
    sample: &SampleListing,
    width: u32,
    height: u32,
    get_brightness: impl Fn(f32, f32) -> f32,
) -> anyhow::Result<Vec<u8>> {
    let [_, colour @ ..] = u32::from_str_radix(&sample.colour, 16)?.to_be_bytes().map(f32::from);
    let image = RgbImage::from_fn(width, height, |x, y| {
        let brightness = get_brightness(x as f32, y as f32);
        let blend_colour = if brightness < 0.0 { DARK_RGB } else { WHITE_RGB };
        Rgb([0, 1, 2]
            .map(|channel| (colour[channel] + (blend_colour[channel] - colour[channel]) * brightness.abs()) as u8))
    });
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png)?;
    Ok(png.into_inner())
}

/// Returns a pseudo-random value from 0 to 1, deterministic for `sample`, `x` and `y`.
fn compute_noise(sample: &SampleListing, x: f32, y: f32) -> f32 {
    ((x * 12.9 + y * 78.2 + sample.players as f32).sin() * 4375.85).rem_euclid(1.0)
}
