//! A bitset of listing ids, which keeps combining filters cheap at any catalog size.

use fixedbitset::FixedBitSet;

use crate::ids::ListingId;

#[derive(Debug, Clone, Default)]
pub struct IdSet(FixedBitSet);

impl IdSet {
    pub fn contains(&self, id: ListingId) -> bool {
        self.0.contains(id.0 as usize)
    }

    pub fn insert(&mut self, id: ListingId) {
        self.0.grow_and_insert(id.0 as usize);
    }

    pub fn count_ids(&self) -> usize {
        self.0.count_ones(..)
    }

    pub fn iter(&self) -> impl Iterator<Item = ListingId> {
        self.0.ones().map(|index| ListingId(index as i32))
    }

    pub fn intersect_with(&mut self, other: &Self) {
        self.0.intersect_with(&other.0);
    }

    pub fn union_with(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }

    pub fn subtract_set(&mut self, other: &Self) {
        self.0.difference_with(&other.0);
    }
}

impl FromIterator<ListingId> for IdSet {
    fn from_iter<I: IntoIterator<Item = ListingId>>(ids: I) -> Self {
        Self(ids.into_iter().map(|id| id.0 as usize).collect())
    }
}
