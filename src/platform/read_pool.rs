//! A connection pool and a batch loader for the most frequent indexed reads.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::PgPool;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};

use super::db::{BoundQuery, CONNECT_TIMEOUT, DedicatedConnection, FetchRows, QueryRow, is_unavailable};

const READ_POOL_SIZE: usize = 4;
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BATCH_SIZE: usize = 64;

/// Connections that plan each statement once, and avoid the round trip that `PgPool` makes on every release.
pub struct ReadPool {
    pool: PgPool,
    permits: Semaphore,
    idle_connections: Mutex<Vec<DedicatedConnection>>,
}

impl ReadPool {
    pub fn new(pool: &PgPool) -> Self {
        Self { pool: pool.clone(), permits: Semaphore::new(READ_POOL_SIZE), idle_connections: Mutex::default() }
    }

    pub async fn fetch_all<T>(&self, query: impl FetchRows<T>) -> sqlx::Result<Vec<T>> {
        self.execute_query(self.acquire_permit().await?, query).await
    }

    pub async fn fetch_optional<T>(&self, query: impl FetchRows<T>) -> sqlx::Result<Option<T>> {
        Ok(self.fetch_all(query).await?.pop())
    }

    async fn acquire_permit(&self) -> sqlx::Result<SemaphorePermit<'_>> {
        let permit = tokio::time::timeout(CONNECT_TIMEOUT, self.permits.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or(sqlx::Error::PoolTimedOut)
    }

    async fn execute_query<T>(&self, _permit: SemaphorePermit<'_>, query: impl FetchRows<T>) -> sqlx::Result<Vec<T>> {
        let mut connection = lock_mutex(&self.idle_connections)
            .pop()
            .unwrap_or_else(|| DedicatedConnection::with_index_plans(&self.pool, STATEMENT_TIMEOUT));
        let rows = connection.fetch_all(query).await;
        lock_mutex(&self.idle_connections).push(connection);
        rows
    }
}

/// Loads rows by key. A lookup runs immediately if a connection is free, and otherwise shares a statement with the
/// other pending lookups. It never joins a running statement, so it observes every earlier commit.
pub struct BatchLoader<K, T: QueryRow> {
    read_pool: Arc<ReadPool>,
    build_query: fn(&[K]) -> BoundQuery<'_, IndexedRow<T>>,
    pending_lookups: Mutex<VecDeque<(K, LookupSender<T>)>>,
}

type LookupSender<T> = oneshot::Sender<sqlx::Result<Option<T>>>;

/// A row with the one-based index of its key in the batch.
#[derive(sqlx::FromRow)]
pub struct IndexedRow<T: QueryRow> {
    ordinal: i64,
    #[sqlx(flatten)]
    row: T,
}

impl<K: Send + 'static, T: QueryRow + 'static> BatchLoader<K, T> {
    /// The query from `build_query` must return at most one row per key, and must not fail for any key value.
    pub fn new(read_pool: &Arc<ReadPool>, build_query: fn(&[K]) -> BoundQuery<'_, IndexedRow<T>>) -> Arc<Self> {
        Arc::new(Self { read_pool: Arc::clone(read_pool), build_query, pending_lookups: Mutex::default() })
    }

    pub async fn load_row(self: &Arc<Self>, key: K) -> sqlx::Result<Option<T>> {
        let (sender, receiver) = oneshot::channel();
        {
            let mut pending_lookups = lock_mutex(&self.pending_lookups);
            // Spawn one task per `MAX_BATCH_SIZE` lookups. It keeps running if this caller is cancelled.
            if pending_lookups.len().is_multiple_of(MAX_BATCH_SIZE) {
                tokio::spawn(Arc::clone(self).run_batch());
            }
            pending_lookups.push_back((key, sender));
        }
        receiver.await.map_err(|_| sqlx::Error::WorkerCrashed)?
    }

    async fn run_batch(self: Arc<Self>) {
        let permit = self.read_pool.acquire_permit().await;
        let (keys, senders): (Vec<K>, Vec<LookupSender<T>>) = {
            let mut pending_lookups = lock_mutex(&self.pending_lookups);
            let batch_size = pending_lookups.len().min(MAX_BATCH_SIZE);
            pending_lookups.drain(..batch_size).unzip()
        };
        let mut results: Vec<_> = keys.iter().map(|_| Ok(None)).collect();
        let query = (self.build_query)(&keys);
        match async { self.read_pool.execute_query(permit?, query).await }.await {
            Ok(rows) => rows
                .into_iter()
                .for_each(|indexed_row| results[indexed_row.ordinal as usize - 1] = Ok(Some(indexed_row.row))),
            Err(error) => results.fill_with(|| Err(clone_error(&error))),
        }
        senders.into_iter().zip(results).for_each(|(sender, result)| drop(sender.send(result)));
    }
}

/// `sqlx::Error` is not `Clone`. The copy preserves the message and the result of `is_unavailable`.
fn clone_error(error: &sqlx::Error) -> sqlx::Error {
    let message = error.to_string();
    if is_unavailable(error) { io::Error::other(message).into() } else { sqlx::Error::AnyDriverError(message.into()) }
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
