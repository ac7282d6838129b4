//! An installation of the `votestone` binary, with its own directory and environment.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::Method;
use votestone::fakes::FakeReceiver;

use super::reserve_port;
use super::sandbox::Sandbox;
use super::site::process::{BINARY_PATH, CommandOutput, configure_environment};
use super::site::{Client, TestResponse};

pub const OTHER_KEY: &str = "2222222222222222222222222222222222222222222222222222222222222222";

/// An installation under test: a working directory, a data directory inside it, and environment variables.
pub struct TestInstallation {
    pub sandbox: Sandbox,
    /// Overrides of the default test settings. `None` unsets a variable.
    pub environment: BTreeMap<&'static str, Option<String>>,
    pub guest: Client,
}

impl TestInstallation {
    pub fn from_database_url(database_url: &str) -> Self {
        let listen_address = format!("127.0.0.1:{}", reserve_port());
        let (sandbox, guest) =
            (Sandbox::new("install", Signal::SIGKILL), Client::new(format!("http://{listen_address}")));
        let mut installation = Self { sandbox, environment: BTreeMap::new(), guest };
        let data_directory = installation.resolve_path("data").display().to_string();
        installation
            .set_env("DATABASE_URL", database_url)
            .set_env("VOTESTONE_DATA_DIR", &data_directory)
            .set_env("VOTESTONE_LISTEN", &listen_address);
        installation.set_env("VOTESTONE_DRAIN_INTERVAL", "200ms");
        installation
    }

    /// Creates an installation that uses the embedded Postgres and a key file in the data directory.
    pub fn with_embedded_postgres() -> Self {
        let mut installation = Self::from_database_url("");
        installation.unset_env("DATABASE_URL").unset_env("VOTESTONE_SECRET_KEY");
        installation
    }

    pub fn set_env(&mut self, name: &'static str, value: &str) -> &mut Self {
        self.environment.insert(name, Some(value.to_owned()));
        self
    }

    pub fn unset_env(&mut self, name: &'static str) -> &mut Self {
        self.environment.insert(name, None);
        self
    }

    pub fn resolve_path(&self, name: &str) -> PathBuf {
        self.sandbox.directory().join(name)
    }

    pub fn configure_command(&self, command: &mut Command) {
        configure_environment(command.current_dir(self.sandbox.directory()), "");
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// Runs the binary with `arguments`, and asserts that it exits with `expected_code` and prints `expected_text`.
    /// Returns stdout followed by stderr.
    pub async fn assert_command(&self, arguments: &[&str], expected_code: i32, expected_text: &str) -> String {
        let mut command = Command::new(BINARY_PATH);
        self.configure_command(command.args(arguments));
        let output = tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap();
        let command_output = CommandOutput {
            exit_code: output.status.code(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        };
        assert!(
            command_output.exit_code == Some(expected_code) && command_output.text.contains(expected_text),
            "{arguments:?}: expected exit code {expected_code} and output containing {expected_text:?}, got {:?} and {}",
            command_output.exit_code,
            command_output.text
        );
        command_output.text
    }

    pub async fn start_node(&self) {
        self.sandbox.start_program(BINARY_PATH, |command| self.configure_command(command.arg("serve")));
        let is_ready = async || {
            TestResponse::try_send_request(self.guest.build_request(Method::GET, "/readyz"))
                .await
                .is_ok_and(|response| response.status == 200)
        };
        self.sandbox.wait_until("the node is ready", is_ready).await;
    }

    /// Sends SIGTERM, and asserts a clean exit. Requires the multi-threaded runtime.
    pub fn stop_node(&self) {
        self.sandbox.send_signal(Signal::SIGTERM);
        tokio::task::block_in_place(|| self.sandbox.wait_for_success());
    }

    /// Imports the listing `castle`, with `receiver` as its Votifier endpoint.
    pub async fn import_listing(&self, receiver: &FakeReceiver) {
        let row = format!("Castle,castle.example.org,{},{}", receiver.address(), receiver.token());
        std::fs::write(self.resolve_path("list.csv"), format!("name,address,votifier_address,votifier_token\n{row}\n"))
            .unwrap();
        self.assert_command(&["import", "list.csv"], 0, "").await;
    }

    pub fn read_postgres_pid(&self) -> Option<Pid> {
        let pid_file = std::fs::read_to_string(self.resolve_path("data/postgres/data/postmaster.pid")).ok()?;
        Some(Pid::from_raw(pid_file.lines().next()?.parse().ok()?))
    }
}

impl Drop for TestInstallation {
    fn drop(&mut self) {
        self.sandbox.stop_program();
        if let Some(postgres_pid) = self.read_postgres_pid() {
            let _ = kill(postgres_pid, Signal::SIGQUIT);
        }
    }
}
