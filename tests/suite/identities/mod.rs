//! Linked and verified Minecraft names.

mod linking;
mod verification;
