//! Measures text and rasterises SVG, using the built-in font and no filesystem access.

use anyhow::Context;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Font, FontData, FontKey, FontResolver, ImageHrefResolver, Node, Options, Resolvers, Tree};

const REGULAR: FontKey = FontKey(0);
const BOLD: FontKey = FontKey(1);

struct DejaVuResolver;

impl FontResolver for DejaVuResolver {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        Some(if font.weight() >= 600 { BOLD } else { REGULAR })
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        Some(FontData::new(if key == BOLD { dejavu::sans::bold() } else { dejavu::sans::regular() }, 0))
    }
}

#[derive(Default)]
pub struct TextMetrics {
    /// In ems. Each character without a glyph adds 0.6 em, to approximate the wide glyph that a browser would use.
    pub width: f32,
    /// The characters that have no glyph in the font.
    pub missing_chars: String,
}

/// Measures `text` in bold, the wider weight, so the width is an upper bound for both weights.
pub fn measure_text(text: &str) -> anyhow::Result<TextMetrics> {
    const FONT_SIZE: f32 = 100.0;
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    let tree = parse_svg(&format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg"><text font-size="{FONT_SIZE}" font-weight="700">{escaped}</text></svg>"#
    ))?;
    let Some(Node::Text(text_node)) = tree.root().children().first() else { return Ok(TextMetrics::default()) };
    let glyphs = text_node.layouted().iter().flat_map(|span| &span.positioned_glyphs);
    let missing_chars: String = glyphs.filter(|glyph| glyph.id.0 == 0).map(|glyph| glyph.text.as_str()).collect();
    Ok(TextMetrics {
        width: text_node.bounding_box().width() / FONT_SIZE + 0.6 * missing_chars.chars().count() as f32,
        missing_chars,
    })
}

pub fn render_png(svg: &str) -> anyhow::Result<Vec<u8>> {
    let tree = parse_svg(svg)?;
    let size = tree.size().to_int_size();
    let mut pixmap = Pixmap::new(size.width(), size.height())
        .context("cannot allocate a pixmap: the SVG's width or height is invalid")?;
    resvg::render(&tree, Transform::identity(), &mut pixmap.as_mut());
    Ok(pixmap.encode_png()?)
}

fn parse_svg(svg: &str) -> anyhow::Result<Tree> {
    // The default resolver would read any file path in an `<image href>`.
    let image_href = ImageHrefResolver { resolve_string: Box::new(|_, _, _| None), ..ImageHrefResolver::default() };
    Ok(Tree::from_str(svg, &Options::default(), &Resolvers { image_href, font: &DejaVuResolver })?)
}
