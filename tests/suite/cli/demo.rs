//! Tests `votestone demo` as a child process.

use std::process::Command;

use nix::sys::signal::Signal;
use reqwest::Method;

use crate::support::pages::extract_slugs;
use crate::support::sandbox::Sandbox;
use crate::support::site::process::{BINARY_PATH, configure_environment};
use crate::support::site::{Client, TestResponse};
use crate::support::{reserve_port, wait_until};

#[tokio::test(flavor = "multi_thread")]
async fn demo_is_repeatable_and_uses_only_its_own_data() {
    let (sandbox, port) = (Sandbox::new("demo", Signal::SIGTERM), reserve_port());
    let (data_directory, guest) = (sandbox.directory().join("data"), Client::new(format!("http://127.0.0.1:{port}")));
    for voter in ["First", "Second"] {
        sandbox.start_program(BINARY_PATH, |command| {
            // The demo must ignore `DATABASE_URL`, which could point to a production database.
            configure_environment(command, "postgres://127.0.0.1:9/real");
            command.args(["demo", &format!("--listen=127.0.0.1:{port}"), "--data-dir"]).arg(&data_directory);
        });
        let is_ready =
            async || TestResponse::try_send_request(guest.build_request(Method::GET, "/readyz")).await.is_ok();
        sandbox.wait_until("the demo is ready", is_ready).await;

        assert_eq!(extract_slugs(&guest.get("/").await.text).len(), 25);
        let has_24_online = async || extract_slugs(&guest.get("/?online=true").await.text).len() == 24;
        wait_until("24 of the 25 fake servers are online", has_24_online).await;
        guest.get("/months").await.assert_response(200, "Full ranking");
        guest.wait_for_delivery_state(&guest.cast_vote("emberfall", voter).await, "delivered").await;
        guest.wait_for_delivery_state(&guest.cast_vote("mossy-hollow", voter).await, "sent").await;

        let (output, owner) = (sandbox.read_output(), guest.new_guest());
        let get_printed_value = |label| output.split(label).nth(1).unwrap().split_whitespace().next().unwrap();
        assert_eq!(get_printed_value("The demo is at"), guest.build_url("/"));
        owner
            .post("/signin", &[("email", get_printed_value("Email:")), ("password", get_printed_value("Password:"))])
            .await
            .assert_redirect();
        owner.get("/dashboard").await.assert_response(200, "Ironhold");

        let mut check_command = Command::new(BINARY_PATH);
        configure_environment(check_command.args(["check", "--data-dir"]).arg(data_directory.join("demo")), "");
        let check_output =
            check_command.env_remove("DATABASE_URL").env_remove("VOTESTONE_SECRET_KEY").output().unwrap();
        assert!(check_output.status.success(), "{check_output:?}");
        sandbox.send_signal(Signal::SIGTERM);
        tokio::task::block_in_place(|| sandbox.wait_for_success());
    }
    assert_eq!(
        data_directory.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(),
        ["demo"]
    );
}
