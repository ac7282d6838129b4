//! The game's colours, by code letter and by name.

use super::Rgb;
use crate::minecraft::names::Edition;

const SHARED_COLOURS: [(char, &str, u32); 16] = [
    ('0', "black", 0x000000),
    ('1', "dark_blue", 0x0000AA),
    ('2', "dark_green", 0x00AA00),
    ('3', "dark_aqua", 0x00AAAA),
    ('4', "dark_red", 0xAA0000),
    ('5', "dark_purple", 0xAA00AA),
    ('6', "gold", 0xFFAA00),
    ('7', "gray", 0xAAAAAA),
    ('8', "dark_gray", 0x555555),
    ('9', "blue", 0x5555FF),
    ('a', "green", 0x55FF55),
    ('b', "aqua", 0x55FFFF),
    ('c', "red", 0xFF5555),
    ('d', "light_purple", 0xFF55FF),
    ('e', "yellow", 0xFFFF55),
    ('f', "white", 0xFFFFFF),
];
const BEDROCK_COLOURS: [(char, &str, u32); 12] = [
    ('g', "minecoin_gold", 0xDDD605),
    ('h', "material_quartz", 0xE3D4D1),
    ('i', "material_iron", 0xCECACA),
    ('j', "material_netherite", 0x443A3B),
    ('m', "material_redstone", 0x971607),
    ('n', "material_copper", 0xB4684D),
    ('p', "material_gold", 0xDEB12D),
    ('q', "material_emerald", 0x47A036),
    ('s', "material_diamond", 0x2CBAA8),
    ('t', "material_lapis", 0x21497B),
    ('u', "material_amethyst", 0x9A5CC6),
    ('v', "material_resin", 0xEB7114),
];

pub(super) fn get_by_code(code: char, edition: Edition) -> Option<Rgb> {
    let edition_colours = if edition == Edition::Bedrock { &BEDROCK_COLOURS[..] } else { &[] };
    SHARED_COLOURS.iter().chain(edition_colours).find(|colour| colour.0 == code).map(|colour| Rgb(colour.2))
}

/// Returns the colour for a Java colour name or `#rrggbb`.
pub(super) fn get_by_name(name: &str) -> Option<Rgb> {
    match name.strip_prefix('#') {
        Some(hex) => u32::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 6).map(Rgb),
        None => SHARED_COLOURS.iter().find(|colour| colour.1.eq_ignore_ascii_case(name)).map(|colour| Rgb(colour.2)),
    }
}
