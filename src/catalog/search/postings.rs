//! Posting lists: a sorted map from each term to the ids of the listings that contain it.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::Bound;

use crate::catalog::id_set::IdSet;
use crate::ids::ListingId;

/// Each posting list is sorted and non-empty.
#[derive(Debug, Default)]
pub struct Postings(BTreeMap<Box<str>, Vec<ListingId>>);

impl Postings {
    pub fn update_posting(&mut self, term: &str, id: ListingId, is_present: bool) {
        let Some(ids) = self.0.get_mut(term) else {
            return self.0.extend(is_present.then(|| (term.into(), vec![id])));
        };
        let search_result = if ids.last() < Some(&id) { Err(ids.len()) } else { ids.binary_search(&id) };
        match (search_result, is_present) {
            (Err(index), true) => {
                // Grow by 25%: the default doubling would leave about a third of the index's capacity unused.
                if ids.len() == ids.capacity() {
                    ids.reserve_exact(ids.len() / 4 + 1);
                }
                ids.insert(index, id);
            }
            (Ok(_), false) if ids.len() == 1 => drop(self.0.remove(term)),
            (Ok(index), false) => drop(ids.remove(index)),
            _ => {}
        }
    }

    pub fn iter_with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a [ListingId])> {
        let range = self.0.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        range.map(|(term, ids)| (&**term, &**ids)).take_while(move |(term, _)| term.starts_with(prefix))
    }

    /// Adds to `matches` the listings that contain `term` or, if `match_prefix`, any term that starts with it.
    pub fn find_term(&self, term: &str, match_prefix: bool, matches: &mut IdSet) {
        if match_prefix {
            self.iter_with_prefix(term).flat_map(|(_, ids)| ids).for_each(|&id| matches.insert(id));
        } else {
            self.0.get(term).into_iter().flatten().for_each(|&id| matches.insert(id));
        }
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.iter_with_prefix(prefix).next().is_some()
    }

    /// Like [`Self::find_term`], for every string at edit distance 1 from `word`: a deletion, an adjacent
    /// transposition, a substitution or an insertion. Only characters that extend a prefix of an indexed term are tried.
    pub fn find_fuzzy_matches(&self, word: &str, match_prefix: bool, matches: &mut IdSet) {
        let splits = (0..=word.len()).filter_map(|index| word.split_at_checked(index));
        for (head, tail) in splits.take_while(|(head, _)| self.has_prefix(head)) {
            let mut candidate = String::from(head);
            let mut try_candidate = |chars: &[char], rest: &str| {
                candidate.truncate(head.len());
                candidate.extend(chars);
                candidate.push_str(rest);
                self.find_term(&candidate, match_prefix, matches);
            };
            let mut tail_chars = tail.chars();
            let (current, rest) = (tail_chars.next(), tail_chars.as_str());
            if let Some(current) = current {
                try_candidate(&[], rest);
                tail_chars.next().inspect(|&next| try_candidate(&[next, current], tail_chars.as_str()));
            }
            for character in self.iter_next_chars(head, word) {
                try_candidate(&[character], tail);
                current.inspect(|_| try_candidate(&[character], rest));
            }
        }
    }

    /// Yields the characters that follow `head` in an indexed term. Only the aligned block of 128 code points that
    /// contains the first character of `word` is searched, as an approximation of its alphabet.
    fn iter_next_chars<'a>(&'a self, head: &'a str, word: &str) -> impl Iterator<Item = char> + use<'a> {
        let block_start = word.chars().next().map_or(0, |first| u32::from(first) & !127);
        let find_first_char = move |code: u32| {
            let lower_bound = format!("{head}{}", char::from_u32(code)?);
            let (term, _) = self.0.range::<str, _>((Bound::Included(&*lower_bound), Bound::Unbounded)).next()?;
            term.strip_prefix(head)?.chars().next().filter(|&character| u32::from(character) < block_start + 128)
        };
        successors(find_first_char(block_start), move |&last| find_first_char(u32::from(last) + 1))
            .filter(|c| c.is_alphabetic())
    }

    pub fn find_exact(&self, term: &str) -> IdSet {
        let mut matches = IdSet::default();
        self.find_term(term, false, &mut matches);
        matches
    }
}
