//! Command-line parsing and dispatch.

mod account;
mod backup;
mod check;
mod database;
mod demo;
mod doctor;
mod import;
pub mod ping;
mod restore;
mod rotate_key;
mod send;
mod serve;
mod signals;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::config::Settings;

/// A Minecraft server list that counts each vote immediately, and retries its delivery until it succeeds.
#[derive(Parser)]
#[command(name = "votestone", version, after_help = "`votestone serve --help` explains every setting.")]
pub enum Command {
    /// Migrate the database, then run the site and its workers
    Serve(Settings),
    /// Run a site with sample listings and fake game servers
    Demo(demo::DemoArgs),
    /// Add listings from a CSV file, all rows or none
    Import(import::ImportArgs),
    /// Send one Votifier vote, and explain each step
    Send(send::SendArgs),
    /// Print a game server's status
    Ping(ping::PingArgs),
    /// Recount every tally from the votes
    Check(check::CheckArgs),
    /// Write the whole site's data to a file
    Backup(backup::BackupArgs),
    /// Read a backup into an empty database
    Restore(restore::RestoreArgs),
    /// Check the settings, database, Redis, email and proxy
    Doctor(doctor::DoctorArgs),
    /// Re-encrypt the stored secrets with a new key
    RotateKey(rotate_key::RotateKeyArgs),
    /// Manage operators and create password reset links
    Account(account::AccountArgs),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub async fn run_cli() -> ExitCode {
    let result = match Command::parse() {
        Command::Serve(settings) => serve::run_serve(settings).await,
        Command::Demo(args) => demo::run_demo(args).await,
        Command::Import(args) => import::run_import(args).await,
        Command::Send(args) => send::run_send(args).await,
        Command::Ping(args) => ping::run_ping(args).await,
        Command::Check(args) => check::run_check(args).await,
        Command::Backup(args) => backup::run_backup(args).await,
        Command::Restore(args) => restore::run_restore(args).await,
        Command::Doctor(args) => doctor::run_doctor(args).await,
        Command::RotateKey(args) => rotate_key::run_rotate_key(args).await,
        Command::Account(args) => account::run_account(args).await,
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Command::command(), "votestone", &mut std::io::stdout());
            Ok(ExitCode::SUCCESS)
        }
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
