//! Supervised background tasks. The node shuts down when any of them exits.

use std::collections::HashMap;
use std::time::Duration;

use tokio::task::{Id, JoinSet};
use tokio::time::MissedTickBehavior;

/// Dropping this aborts every worker.
#[derive(Default)]
pub struct Workers {
    tasks: JoinSet<()>,
    names: HashMap<Id, &'static str>,
}

impl Workers {
    /// Spawns `task`, which must run for the lifetime of the node.
    pub fn spawn_worker(&mut self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        self.names.insert(self.tasks.spawn(task).id(), name);
    }

    /// Runs `job` immediately and then every `interval`. An error is logged, and does not stop later runs.
    pub fn spawn_periodic<Job>(
        &mut self,
        name: &'static str,
        interval: Duration,
        mut job: impl FnMut() -> Job + Send + 'static,
    ) where
        Job: Future<Output = anyhow::Result<()>> + Send,
    {
        self.spawn_worker(name, async move {
            let mut ticks = tokio::time::interval(interval);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
            let mut failure_logger = FailureLogger::new(name);
            loop {
                ticks.tick().await;
                failure_logger.log_result(job().await);
            }
        });
    }

    /// Resolves when a worker has panicked or returned.
    pub async fn wait_for_failure(&mut self) -> anyhow::Error {
        let (id, reason) = match self.tasks.join_next_with_id().await {
            Some(Ok((id, ()))) => (id, "it returned".to_owned()),
            Some(Err(error)) => (error.id(), error.to_string()),
            None => std::future::pending().await,
        };
        anyhow::anyhow!("the worker `{}` exited: {reason}", self.names[&id])
    }
}

/// Logs a repeated operation's error only when its message changes, and logs recovery.
pub struct FailureLogger {
    worker: &'static str,
    last_error: Option<String>,
}

impl FailureLogger {
    pub fn new(worker: &'static str) -> Self {
        Self { worker, last_error: None }
    }

    pub fn log_result<T>(&mut self, result: Result<T, impl std::fmt::Display>) -> Option<T> {
        let error = result.as_ref().err().map(|error| format!("{error:#}"));
        match &error {
            _ if error == self.last_error => {}
            Some(error) => tracing::warn!(worker = self.worker, error, "operation failed; retrying"),
            None => tracing::info!(worker = self.worker, "operation recovered"),
        }
        self.last_error = error;
        result.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn panic_is_reported_with_worker_name() {
        let mut workers = Workers::default();
        workers.spawn_worker("healthy", std::future::pending());
        workers.spawn_worker("failing", async { panic!("injected panic") });
        let message = workers.wait_for_failure().await.to_string();
        assert!(message.contains("`failing`") && message.contains("injected panic"), "{message}");
    }
}
