//! Exports all of a listing's votes as CSV.

use futures_util::{Stream, StreamExt, stream};
use sqlx::PgPool;

use super::feed::{self, CountedVote};
use crate::ids::ListingId;

const PAGE_SIZE: u32 = 2000;
const CSV_HEADER: &str = "id,cast_at,day,username,claimed,voided\r\n";

/// Each chunk is one query of up to `PAGE_SIZE` votes, run after the previous chunk is consumed. A slow client
/// therefore holds one page in memory and no database connection.
pub fn stream_csv(db: PgPool, listing_id: ListingId) -> impl Stream<Item = anyhow::Result<Vec<u8>>> {
    let chunks = stream::try_unfold(Some(0), move |cursor| {
        let db = db.clone();
        async move {
            let Some(cursor) = cursor else { return Ok(None) };
            let votes = feed::list_votes_after(&db, listing_id, cursor, PAGE_SIZE).await?;
            let next_cursor = votes.get(PAGE_SIZE as usize - 1).map(|last_vote| last_vote.seq);
            Ok(Some((encode_rows(&votes)?, next_cursor)))
        }
    });
    stream::once(async { Ok(CSV_HEADER.into()) }).chain(chunks)
}

fn encode_rows(votes: &[CountedVote]) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for vote in votes {
        let name = vote.username.as_deref().map(escape_formula);
        writer.serialize((vote.id, vote.cast_at, vote.day, name, vote.claimed, vote.voided))?;
    }
    Ok(writer.into_inner()?)
}

/// Prefixes `'` to a name that a spreadsheet would evaluate as a formula, which a Floodgate prefix can cause.
fn escape_formula(name: &str) -> String {
    if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{name}") } else { name.to_owned() }
}
