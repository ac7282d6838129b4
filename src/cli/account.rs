//! `votestone account`: grants and revokes operator rights, and creates password reset links.

use std::process::ExitCode;

use anyhow::ensure;

use super::database::with_platform;
use crate::accounts::{self, profile, reset};
use crate::config::Settings;

#[derive(clap::Args)]
pub struct AccountArgs {
    /// What to do
    action: AccountAction,

    /// The account's number, as shown under Account, Settings, or its email address
    account: String,

    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AccountAction {
    /// Let the account moderate the whole site
    MakeOperator,
    /// Revoke the account's operator rights
    UnmakeOperator,
    /// Print a link that sets a new password. It works once, within 24 hours
    ResetLink,
}

pub async fn run_account(AccountArgs { action, account, settings }: AccountArgs) -> anyhow::Result<ExitCode> {
    with_platform(settings, async |platform| {
        let account = accounts::find_account(&platform.db, &account).await?.map_err(anyhow::Error::msg)?;
        let account_label = format!("Account {} ({})", account.id, account.name);
        match action {
            AccountAction::MakeOperator => {
                profile::set_operator(&platform.db, &account, true).await?;
                println!("{account_label} is an operator.");
            }
            AccountAction::UnmakeOperator => {
                profile::set_operator(&platform.db, &account, false).await?;
                println!("{account_label} is not an operator.");
            }
            AccountAction::ResetLink => {
                ensure!(account.email.is_some(), "{account_label} signs in with Discord, and has no password to reset");
                println!("{}", reset::create_manual_link(&platform, account.id).await?);
                eprintln!("{account_label} can be taken over by whoever opens this link within 24 hours.");
            }
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}
