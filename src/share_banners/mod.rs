//! Share banners for forums and owners' sites, and the snippets that embed them.

pub mod banner;
mod canvas;
pub mod snippets;
