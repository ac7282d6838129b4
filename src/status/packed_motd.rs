//! The compact storage format of a MOTD.
//!
//! A gradient has one span per character, and every node holds every MOTD in memory, so each span is packed into 8
//! bytes.

use crate::minecraft::motd::{Motd, MotdSpan, Rgb};

const COLOUR_MASK: i64 = 0xff_ffff;
const FLAGS_SHIFT: usize = 24;
const LENGTH_SHIFT: usize = 32;

#[derive(Debug, Clone, Default)]
pub struct PackedMotd {
    pub text: String,
    /// One value per span: its length in bytes (bits 32 and up), style flags (bits 24 to 29) and colour (bits 0 to 23).
    pub runs: Vec<i64>,
}

impl PackedMotd {
    pub fn new(motd: &Motd) -> Self {
        let pack_span = |span: &MotdSpan| {
            let flags =
                [span.colour.is_some(), span.bold, span.italic, span.underlined, span.strikethrough, span.obfuscated];
            let flags: i64 = flags.into_iter().zip(FLAGS_SHIFT..).map(|(is_set, bit)| i64::from(is_set) << bit).sum();
            (span.text.len() as i64) << LENGTH_SHIFT
                | flags
                | span.colour.map_or_default(|colour| i64::from(colour.0) & COLOUR_MASK)
        };
        Self { text: motd.to_plain_text(), runs: motd.spans.iter().map(pack_span).collect() }
    }

    pub fn to_motd(&self) -> Motd {
        let mut rest = self.text.as_str();
        let spans = self.runs.iter().map_while(|run| {
            let text;
            (text, rest) = rest.split_at_checked((run >> LENGTH_SHIFT) as usize)?;
            let [has_colour, bold, italic, underlined, strikethrough, obfuscated] =
                std::array::from_fn(|flag_index| run >> (FLAGS_SHIFT + flag_index) & 1 == 1);
            let colour = has_colour.then_some(Rgb((run & COLOUR_MASK) as u32));
            Some(MotdSpan { text: text.into(), colour, bold, italic, underlined, strikethrough, obfuscated })
        });
        Motd { spans: spans.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::minecraft::names::Edition;

    #[test]
    fn packed_motd_round_trips() {
        let motd = Motd::from_codes("plain §0black §f§l生存\n§o§né§r§m§k§x§1§2§a§b§e§fhex", Edition::Java);
        assert_eq!(PackedMotd::new(&motd).to_motd(), motd);
    }
}
