//! Bulk creation of votes.

use super::site::TestSite;

/// Casts `vote_count` votes on the site's current day, with random usernames, and refreshes the catalog.
pub async fn cast_votes(site: &TestSite, slug: &str, vote_count: usize) {
    for _ in 0..vote_count {
        site.guest.cast_vote(slug, &format!("P{:x}", rand::random::<u32>())).await;
    }
    site.refresh_catalog().await;
}

/// Inserts `vote_count` votes for `sky` by `p1`, `p2` and so on, in that order. Does not update the tally.
pub async fn insert_votes(site: &TestSite, vote_count: u32) {
    site.execute_sql(&format!(
        "insert into votes (id, cast_at, listing_id, day, scope, player, username)
         select gen_random_uuid(), now(), l.id, '{}', l.id, 'p' || n, 'p' || n
         from listings l, generate_series(1, {vote_count}) n where slug = 'sky' order by n",
        site.app.platform.clock.today()
    ))
    .await;
}
