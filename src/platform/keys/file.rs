//! The secret key file in the data directory.
//!
//! A rotation writes `secret.key.new`, commits, and then renames that file to `secret.key`. If it is interrupted at any
//! step, one of the two files matches the database, and the next command uses it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::private_file::{PrivateFile, sync_parent_directory};
use super::{Keys, generate_token};
use crate::config::Settings;

pub fn get_key_path(settings: &Settings) -> PathBuf {
    settings.get_data_directory().join("secret.key")
}

pub(super) fn get_staged_path(path: &Path) -> PathBuf {
    path.with_added_extension("new")
}

pub(super) fn read_key(path: &Path) -> anyhow::Result<Option<Keys>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        key_hex => key_hex
            .map_err(anyhow::Error::from)
            .and_then(|key_hex| Keys::from_hex(&key_hex).map(Some))
            .with_context(|| format!("could not read {}", path.display())),
    }
}

/// Writes a new random key to `path`. If a concurrent process creates the file first, its key is retained.
pub(super) fn create_key_file(path: &Path) -> io::Result<()> {
    match write_temp_key(path, &generate_token())?.persist_new() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}

/// Writes `key_hex` to the staged file next to `path`. Earlier backups need the current key, so it is copied to
/// `secret.key.<key id>`. Returns the path of that copy, or `None` if there is no current key.
pub(super) fn stage_key(path: &Path, key_hex: &str) -> anyhow::Result<Option<PathBuf>> {
    write_temp_key(&get_staged_path(path), key_hex)?.persist_overwrite()?;
    let Some(current_keys) = read_key(path)? else { return Ok(None) };
    let archive_path = path.with_added_extension(current_keys.get_key_id());
    write_temp_key(&archive_path, &fs::read_to_string(path)?)?.persist_overwrite()?;
    Ok(Some(archive_path))
}

/// Renames the staged file to `path`. Succeeds if another process has already done so.
pub(super) fn promote_staged_key(path: &Path) -> anyhow::Result<()> {
    match fs::rename(get_staged_path(path), path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.and_then(|()| sync_parent_directory(path)),
    }
    .with_context(|| {
        format!("the key is now the one in {}; rename that to secret.key", get_staged_path(path).display())
    })
}

fn write_temp_key(path: &Path, key_hex: &str) -> io::Result<PrivateFile> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut temp_file = PrivateFile::create_temp(path)?;
    writeln!(temp_file, "{}", key_hex.trim())?;
    Ok(temp_file)
}
