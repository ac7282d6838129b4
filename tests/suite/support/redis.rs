//! A temporary Redis server on loopback, with persistence disabled.

use nix::sys::signal::Signal;
use redis::AsyncTypedCommands;

use super::reserve_port;
use super::sandbox::Sandbox;

pub struct TestRedis {
    sandbox: Sandbox,
    port: u16,
}

impl TestRedis {
    pub async fn start() -> Self {
        let redis = Self { sandbox: Sandbox::new("redis", Signal::SIGKILL), port: reserve_port() };
        redis.restart_server().await;
        redis
    }

    pub fn get_url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Sends SIGSTOP. Connections stay open and the kernel accepts new ones, but no command gets a response.
    pub fn suspend_process(&self) {
        self.sandbox.send_signal(Signal::SIGSTOP);
    }

    pub fn resume_process(&self) {
        self.sandbox.send_signal(Signal::SIGCONT);
    }

    pub async fn kill_process(&self) {
        self.sandbox.stop_program();
    }

    /// Restarts on the same port. A running server is killed first.
    pub async fn restart_server(&self) {
        self.sandbox.start_program("redis-server", |command| {
            command.args(["--bind", "127.0.0.1", "--port", &self.port.to_string()]).args(["--save", ""]);
        });
        let is_responding = async || self.try_command("PING").await;
        self.sandbox.wait_until("Redis to start", is_responding).await;
    }

    pub async fn flush_all(&self) {
        let try_flush = async || self.try_command("FLUSHALL").await;
        self.sandbox.wait_until("Redis to flush", try_flush).await;
    }

    /// Returns the total length of all delivery queues.
    pub async fn count_list_items(&self) -> usize {
        let client = redis::Client::open(self.get_url()).unwrap();
        let mut connection = client.get_multiplexed_async_connection().await.unwrap();
        let mut item_count = 0;
        for key in connection.keys("votestone:deliveries*").await.unwrap() {
            item_count += connection.llen(key).await.unwrap();
        }
        item_count
    }

    async fn try_command(&self, command: &str) -> bool {
        let client = redis::Client::open(self.get_url()).unwrap();
        match client.get_multiplexed_async_connection().await {
            Ok(mut connection) => redis::cmd(command).exec_async(&mut connection).await.is_ok(),
            Err(_) => false,
        }
    }
}
