//! The three heuristics for scripted voting, as pure functions, and their thresholds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use chrono::{DateTime, Utc};

use crate::ids::ListingId;
use crate::moderation::voiding::pattern;

/// A burst is at least [`MIN_BURST_VOTES`] votes for one listing within this many minutes, at [`BURST_RATE_FACTOR`]
/// times that listing's average rate or more.
pub const BURST_WINDOW_MINUTES: i64 = 5;
pub const MIN_BURST_VOTES: usize = 30;
pub const BURST_RATE_FACTOR: usize = 10;
/// Minimum number of distinct names from one network. A household has a few, and the same ones each day.
pub const MIN_NETWORK_NAMES: usize = 10;
/// Minimum number of distinct names for one listing that differ only in their digits, or share their first
/// [`NAME_PREFIX_LENGTH`] characters. They must also be at least 1 / [`NAME_SHARE_DIVISOR`] of its voters, because a
/// large server has many legitimate names such as `Alex123`.
pub const MIN_SIMILAR_NAMES: usize = 12;
pub const NAME_PREFIX_LENGTH: usize = 5;
pub const NAME_SHARE_DIVISOR: usize = 100;
const MAX_EXAMPLE_NAMES: usize = 4;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct ScannedVote {
    pub listing_id: ListingId,
    pub cast_at: DateTime<Utc>,
    pub network: Option<i64>,
    pub player: Option<String>,
    /// If set, `player` counts towards `name_count`, but is never displayed or compared for similarity.
    pub anonymous: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum FraudSignal {
    Network(i64),
    /// Contains the name pattern that matches the names.
    SimilarNames(String),
    Burst,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FraudFinding {
    pub signal: FraudSignal,
    /// `None` if the votes are for more than one listing.
    pub listing_id: Option<ListingId>,
    pub first_vote_at: DateTime<Utc>,
    pub last_vote_at: DateTime<Utc>,
    pub vote_count: usize,
    pub name_count: usize,
    pub example_names: Vec<String>,
}

/// Returns the findings in `votes`, which span `duration_minutes`, in descending order of `vote_count`.
pub fn detect_signals(votes: &[ScannedVote], duration_minutes: i64) -> Vec<FraudFinding> {
    let networks =
        group_votes(votes, |vote| vote.network).filter(|(_, votes)| collect_names(votes).len() >= MIN_NETWORK_NAMES);
    let mut findings: Vec<_> =
        networks.filter_map(|(network, votes)| build_finding(FraudSignal::Network(network), &votes)).collect();
    for (_, votes) in group_votes(votes, |vote| Some(vote.listing_id)) {
        findings.extend(detect_similar_names(&exclude_anonymous(&votes)));
        findings.extend(detect_bursts(&votes, duration_minutes));
    }
    findings.sort_by_cached_key(|finding| {
        (Reverse(finding.vote_count), finding.signal.clone(), finding.listing_id, finding.first_vote_at)
    });
    findings
}

fn detect_similar_names(votes: &[&ScannedVote]) -> Vec<FraudFinding> {
    let min_count = MIN_SIMILAR_NAMES.max(collect_names(votes).len() / NAME_SHARE_DIVISOR);
    let (mut findings, mut reported_names) = (Vec::new(), HashSet::new());
    for (name_pattern, group) in
        group_votes(votes.iter().copied(), |vote| vote.player.as_deref().map(pattern::generalize_digits))
    {
        let names = collect_names(&group);
        if names.len() >= min_count {
            reported_names.extend(names);
            findings.extend(build_finding(FraudSignal::SimilarNames(name_pattern), &group));
        }
    }
    for (prefix, group) in group_votes(votes.iter().copied(), |vote| vote.player.as_deref()?.get(..NAME_PREFIX_LENGTH))
    {
        if collect_names(&group).difference(&reported_names).count() >= min_count {
            findings.extend(build_finding(FraudSignal::SimilarNames(pattern::escape_literal(prefix) + "*"), &group));
        }
    }
    findings
}

/// Overlapping or adjacent windows that reach the threshold merge into one burst. Windows are aligned to whole minutes,
/// the resolution of a voiding filter.
fn detect_bursts(votes: &[&ScannedVote], duration_minutes: i64) -> Vec<FraudFinding> {
    let window_count = usize::try_from(duration_minutes / BURST_WINDOW_MINUTES).unwrap_or_default().max(1);
    let min_count = MIN_BURST_VOTES.max(votes.len() * BURST_RATE_FACTOR / window_count);
    let votes_by_minute: BTreeMap<_, _> =
        group_votes(votes.iter().copied(), |vote| Some(vote.cast_at.timestamp().div_euclid(60))).collect();

    let mut intervals: Vec<(i64, i64)> = Vec::new();
    for &start in votes_by_minute.keys() {
        let end = start + BURST_WINDOW_MINUTES;
        if votes_by_minute.range(start..end).map(|(_, votes)| votes.len()).sum::<usize>() >= min_count {
            match intervals.last_mut() {
                Some((_, previous_end)) if *previous_end >= start => *previous_end = end,
                _ => intervals.push((start, end)),
            }
        }
    }
    let collect_votes =
        |(start, end)| votes_by_minute.range(start..end).flat_map(|(_, votes)| votes).copied().collect::<Vec<_>>();
    intervals.into_iter().filter_map(|interval| build_finding(FraudSignal::Burst, &collect_votes(interval))).collect()
}

fn group_votes<'a, Key: Hash + Eq>(
    votes: impl IntoIterator<Item = &'a ScannedVote>,
    get_key: impl Fn(&'a ScannedVote) -> Option<Key>,
) -> impl Iterator<Item = (Key, Vec<&'a ScannedVote>)> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for vote in votes {
        if let Some(key) = get_key(vote) {
            groups.entry(key).or_default().push(vote);
        }
    }
    groups.into_iter()
}

fn collect_names<'a>(votes: &[&'a ScannedVote]) -> HashSet<&'a str> {
    votes.iter().filter_map(|vote| vote.player.as_deref()).collect()
}

fn exclude_anonymous<'a>(votes: &[&'a ScannedVote]) -> Vec<&'a ScannedVote> {
    votes.iter().copied().filter(|vote| !vote.anonymous).collect()
}

fn build_finding(signal: FraudSignal, votes: &[&ScannedVote]) -> Option<FraudFinding> {
    let listing_id = votes.first()?.listing_id;
    let mut visible_names = Vec::from_iter(collect_names(&exclude_anonymous(votes)));
    visible_names.sort_unstable();
    Some(FraudFinding {
        signal,
        listing_id: votes.iter().all(|vote| vote.listing_id == listing_id).then_some(listing_id),
        first_vote_at: votes.iter().map(|vote| vote.cast_at).min()?,
        last_vote_at: votes.iter().map(|vote| vote.cast_at).max()?,
        vote_count: votes.len(),
        name_count: collect_names(votes).len(),
        example_names: visible_names.into_iter().take(MAX_EXAMPLE_NAMES).map(str::to_owned).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTES_PER_DAY: i64 = 24 * 60;

    /// Returns eight pseudorandom letters, so that the names for different values of `number` are not similar.
    fn generate_name(number: i64) -> String {
        let bytes = number.wrapping_mul(0x1e37_79b9_7f4a_7c15).to_be_bytes();
        bytes.iter().map(|byte| char::from(b'a' + byte % 26)).collect()
    }

    fn build_votes(
        vote_count: i64,
        interval_seconds: i64,
        build_voter: impl Fn(i64) -> (i64, String),
    ) -> Vec<ScannedVote> {
        let build_vote = |number| {
            let ((network, name), cast_at) =
                (build_voter(number), DateTime::from_timestamp(number * interval_seconds, 0).unwrap());
            ScannedVote {
                listing_id: ListingId(1),
                cast_at,
                network: Some(network),
                player: Some(name),
                anonymous: false,
            }
        };
        (1..=vote_count).map(build_vote).collect()
    }

    fn summarize_findings(votes: &[ScannedVote]) -> Vec<(FraudSignal, usize)> {
        detect_signals(votes, MINUTES_PER_DAY).into_iter().map(|finding| (finding.signal, finding.vote_count)).collect()
    }

    #[test]
    fn high_traffic_and_household_votes_have_no_findings() {
        assert_eq!(summarize_findings(&build_votes(17_000, 5, |n| (n, generate_name(n)))), []);
        assert_eq!(summarize_findings(&build_votes(90, 900, |n| (7, format!("smith{}", n % 3)))), []);
        let build_mixed_voter = |n| (n, if n % 200 == 0 { format!("alex{n}") } else { generate_name(n) });
        assert_eq!(summarize_findings(&build_votes(8000, 10, build_mixed_voter)), []);
    }

    #[test]
    fn each_signal_triggers_at_its_threshold() {
        assert_eq!(summarize_findings(&build_votes(29, 1, |n| (n, generate_name(n)))), []);
        assert_eq!(summarize_findings(&build_votes(30, 1, |n| (n, generate_name(n)))), [(FraudSignal::Burst, 30)]);
        assert_eq!(summarize_findings(&build_votes(9, 600, |n| (7, generate_name(n)))), []);
        assert_eq!(
            summarize_findings(&build_votes(10, 600, |n| (7, generate_name(n)))),
            [(FraudSignal::Network(7), 10)]
        );
        assert_eq!(summarize_findings(&build_votes(11, 600, |n| (n, format!("voter_{n}")))), []);
        assert_eq!(
            summarize_findings(&build_votes(12, 600, |n| (n, format!("voter_{n}")))),
            [(FraudSignal::SimilarNames("voter_#".into()), 12)]
        );
        assert_eq!(
            summarize_findings(&build_votes(12, 600, |n| (n, format!("*ring{}", generate_name(n))))),
            [(FraudSignal::SimilarNames(r"\*ring*".into()), 12)]
        );
    }

    #[test]
    fn overlapping_burst_windows_merge_into_one_finding() {
        assert_eq!(summarize_findings(&build_votes(600, 2, |n| (n, generate_name(n)))), [(FraudSignal::Burst, 600)]);
    }
}
