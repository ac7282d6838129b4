//! Headless Chromium, driven through chromedriver.
//!
//! Both binaries are found on `PATH`, unless `CHROMIUM` and `CHROMEDRIVER` give their paths.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use axum::http::Method;
use base64::prelude::{BASE64_STANDARD, Engine};
use fantoccini::elements::Element;
use fantoccini::wd::WebDriverCompatibleCommand;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use url::Url;

use super::sandbox::Sandbox;
use super::{POLL_INTERVAL, WAIT_TIMEOUT, reserve_port};

const CHROMIUM_FLAGS: [&str; 13] = [
    "--headless",
    "--hide-scrollbars",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    // These two let navigations reuse one renderer process.
    "--disable-site-isolation-trials",
    "--disable-features=BackForwardCache,ProactivelySwapBrowsingInstance,RenderDocument,SpareRendererForSitePerProcess",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
];

const AXE_SCRIPT_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules/axe-core/axe.min.js");

const AXE_AUDIT_SCRIPT: &str = "
    return axe.run({ preload: false, resultTypes: ['violations'] }).then(({ violations }) => violations
        .filter(({ impact }) => impact === 'serious' || impact === 'critical')
        .flatMap(({ id, nodes }) => nodes.map((n) => `${id} at ${n.target}: ${n.failureSummary}`)));";

pub struct Browser {
    pub client: Client,
    _sandbox: Sandbox,
}

impl Browser {
    /// Starts a browser with an empty profile, the desktop viewport and the light theme.
    pub async fn start() -> Self {
        let sandbox = Sandbox::new("browser", Signal::SIGKILL);
        let port = reserve_port();
        let driver_path = env::var_os("CHROMEDRIVER").unwrap_or_else(|| "chromedriver".into());
        sandbox.start_program(driver_path, |command| {
            command.arg(format!("--port={port}"));
            for variable in ["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"] {
                command.env(variable, sandbox.directory());
            }
        });
        let is_listening = async || TcpStream::connect(("127.0.0.1", port)).await.is_ok();
        sandbox.wait_until("chromedriver to start", is_listening).await;
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities(serde_json::from_value(build_capabilities()).unwrap())
            .connect(&format!("http://127.0.0.1:{port}"))
            .await
            .unwrap();
        let browser = Self { client, _sandbox: sandbox };
        browser.set_desktop_viewport().await;
        browser.set_dark_mode(false).await;
        browser
    }

    pub async fn set_mobile_viewport(&self) {
        self.set_viewport(375, 812).await;
    }

    pub async fn set_desktop_viewport(&self) {
        self.set_viewport(1280, 900).await;
    }

    pub async fn set_dark_mode(&self, is_dark: bool) {
        let scheme = if is_dark { "dark" } else { "light" };
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.send_devtools_command("Emulation.setEmulatedMedia", media).await;
    }

    /// Clears the field that matches `selector`, and types `text` into it.
    pub async fn fill_field(&self, selector: &str, text: &str) {
        let field = self.wait_for_element(selector).await;
        field.clear().await.unwrap();
        field.send_keys(text).await.unwrap();
    }

    pub async fn click_element(&self, selector: &str) {
        self.wait_for_element(selector).await.click().await.unwrap();
    }

    pub async fn get_text(&self, selector: &str) -> String {
        self.wait_for_element(selector).await.text().await.unwrap()
    }

    /// Waits until the page contains `text`. Polling continues across navigations.
    pub async fn wait_for_text(&self, text: &str) {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        loop {
            let text_result = self.client.execute("return document.body.innerText", vec![]).await;
            if matches!(&text_result, Ok(Value::String(page_text)) if page_text.contains(text)) {
                return;
            }
            assert!(Instant::now() < deadline, "timed out waiting for text {text:?}, last page text: {text_result:?}");
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Saves a full-page PNG screenshot to `path`.
    pub async fn save_screenshot(&self, path: impl AsRef<Path>) {
        let layout = self.send_devtools_command("Page.getLayoutMetrics", json!({})).await;
        let mut clip = layout["cssContentSize"].clone();
        clip["scale"] = json!(1);
        let request = json!({ "captureBeyondViewport": true, "clip": clip });
        let response = self.send_devtools_command("Page.captureScreenshot", request).await;
        let png = BASE64_STANDARD.decode(response["data"].as_str().unwrap());
        fs::write(path, png.unwrap()).unwrap();
    }

    /// Returns the errors logged since the last call: exceptions, CSP violations, and 4xx or 5xx responses.
    pub async fn take_console_errors(&self) -> Vec<String> {
        let log_command = ExtensionCommand("se/log", json!({ "type": "browser" }));
        let entries = self.client.issue_cmd(log_command).await.unwrap();
        let entries = entries.as_array().unwrap().iter();
        entries.map(|entry| entry["message"].as_str().unwrap().to_owned()).collect()
    }

    /// Returns axe-core's serious and critical violations. WebDriver scripts are not subject to the CSP.
    pub async fn find_accessibility_violations(&self) -> Vec<String> {
        if self.client.execute("return 'axe' in window", vec![]).await.unwrap() == false {
            let axe_script = fs::read_to_string(AXE_SCRIPT_PATH).expect("axe-core is missing; run scripts/test");
            self.client.execute(&axe_script, vec![]).await.unwrap();
        }
        let violations = self.client.execute(AXE_AUDIT_SCRIPT, vec![]).await;
        serde_json::from_value(violations.unwrap()).unwrap()
    }

    async fn wait_for_element(&self, selector: &str) -> Element {
        let wait = self.client.wait().at_most(WAIT_TIMEOUT).every(POLL_INTERVAL);
        let result = wait.for_element(Locator::Css(selector)).await;
        result.unwrap_or_else(|error| panic!("no element matches selector {selector}: {error}"))
    }

    /// Overrides the device metrics, because a window cannot be resized to a phone's width. `mobile` is false because
    /// mobile emulation widens the viewport to fit overflowing content, which would hide the overflow.
    async fn set_viewport(&self, width: u32, height: u32) {
        let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.send_devtools_command("Emulation.setDeviceMetricsOverride", size).await;
    }

    async fn send_devtools_command(&self, command: &str, parameters: Value) -> Value {
        let body = json!({ "cmd": command, "params": parameters });
        let response = self.client.issue_cmd(ExtensionCommand("goog/cdp/execute", body)).await;
        response.unwrap()
    }
}

fn build_capabilities() -> Value {
    let mut flags = CHROMIUM_FLAGS.to_vec();
    if nix::unistd::geteuid().is_root() {
        flags.push("--no-sandbox");
    }
    let mut options = json!({ "args": flags });
    if let Some(binary) = find_chromium() {
        options["binary"] = json!(binary);
    }
    json!({
        "goog:chromeOptions": options,
        "goog:loggingPrefs": { "browser": "SEVERE" },
        "timeouts": { "script": WAIT_TIMEOUT.as_millis() },
    })
}

/// If this returns `None`, chromedriver searches the platform's default Chrome locations.
fn find_chromium() -> Option<PathBuf> {
    env::var_os("CHROMIUM").map(PathBuf::from).or_else(|| {
        env::split_paths(&env::var_os("PATH")?)
            .flat_map(|directory| ["chromium", "chromium-browser"].map(|name| directory.join(name)))
            .find(|path| path.is_file())
    })
}

/// A chromedriver extension command: its path relative to the session, and its JSON body.
#[derive(Debug)]
struct ExtensionCommand(&'static str, Value);

impl WebDriverCompatibleCommand for ExtensionCommand {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("session/{}/{}", session.unwrap(), self.0))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        (Method::POST, Some(self.1.to_string()))
    }
}
