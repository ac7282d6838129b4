//! `votestone backup`: writes the site's data to a file.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::database::with_existing_site;
use crate::backup;
use crate::config::Settings;
use crate::platform::keys::{self, PrivateFile};

pub const KEY_PURPOSE_MESSAGE: &str =
    "It decrypts the stored Votifier tokens and webhook URLs, and the site does not start without it.";

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The file to write, such as votestone.backup
    file: PathBuf,

    /// If the file exists, replace it once the new backup is complete
    #[arg(long)]
    replace: bool,

    #[command(flatten)]
    settings: Settings,
}

pub async fn run_backup(BackupArgs { file, replace, settings }: BackupArgs) -> anyhow::Result<ExitCode> {
    let (file_name, metadata) = (file.display(), file.metadata().ok());
    if let Some(metadata) = &metadata {
        ensure!(metadata.is_file(), "{file_name} is not a regular file. Give the name of a file to write");
        ensure!(replace || metadata.len() == 0, "{file_name} exists. Choose another name, or add --replace");
    }
    let error_context = || format!("no backup was written to {file_name}");
    let (header, row_count) = with_existing_site(&settings, async |db| {
        let mut temp_file = PrivateFile::create_temp(&file)?;
        let summary = backup::write_backup(db, &mut temp_file).await?;
        if metadata.is_some() {
            temp_file.persist_overwrite()?
        } else {
            temp_file.persist_new()?
        }
        Ok(summary)
    })
    .await
    .with_context(error_context)?;

    let key_location = match settings.secret_key {
        Some(_) => "VOTESTONE_SECRET_KEY".to_owned(),
        None => keys::get_key_path(&settings).display().to_string(),
    };
    println!("Wrote {row_count} rows of {} tables to {file_name}.", header.tables.len());
    println!(
        "The secret key ({}) is not in the backup. {KEY_PURPOSE_MESSAGE}",
        keys::format_key_id(header.key_fingerprint)
    );
    println!("Keep a copy of {key_location}, separate from your backups.");
    Ok(ExitCode::SUCCESS)
}
