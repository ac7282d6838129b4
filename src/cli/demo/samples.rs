//! The demo's fictional servers, read from `samples.csv`.

use std::f64::consts::TAU;

use chrono::{DateTime, Datelike, Timelike, Utc};
use serde::Deserialize;

use crate::listings::store::slugify_name;

#[derive(Deserialize)]
pub struct SampleListing {
    pub name: String,
    pub server: SampleServerKind,
    pub rewards: SampleRewardKind,
    /// Vote count on a typical day.
    pub votes: u32,
    /// Player count at the peak hour.
    pub players: u32,
    pub colour: String,
    pub version: String,
    pub country: String,
    pub tags: String,
    /// Line breaks are escaped as a backslash and `n`.
    pub motd: String,
    /// The first paragraph of the description.
    summary: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SampleServerKind {
    Java,
    Legacy,
    Bedrock,
    Crossplay,
    /// Alternates between online and offline.
    Flaky,
    Down,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SampleRewardKind {
    NuVotifier,
    Classic,
    None,
}

pub fn load_samples() -> csv::Result<Vec<SampleListing>> {
    csv::Reader::from_reader(include_str!("samples.csv").as_bytes()).deserialize().collect()
}

impl SampleListing {
    pub fn format_host(&self) -> String {
        format!("{}.example.org", slugify_name(&self.name))
    }

    pub fn format_description(&self) -> String {
        format!(
            "{}\n\n## Getting started\n\n1. Join, and read the signs at spawn.\n2. Type `/help` to see what you can do.\n\
             3. **Vote each day** for a reward in game.\n\n> {} is a sample. It exists only in this demo.",
            self.summary, self.name
        )
    }

    /// Returns a randomised player count for `timestamp`. It peaks in the evening and at the weekend.
    pub fn simulate_player_count(&self, timestamp: DateTime<Utc>) -> u32 {
        let hour = f64::from(timestamp.hour() + self.votes % 7);
        let weekday_factor = if timestamp.weekday().num_days_from_monday() >= 5 { 1.0 } else { 0.8 };
        let peak_fraction =
            (0.65 + 0.3 * ((hour - 21.0) / 24.0 * TAU).cos()) * weekday_factor * rand::random_range(0.95..1.05);
        (f64::from(self.players) * peak_fraction) as u32
    }
}
