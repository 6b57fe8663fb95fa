//! `signoff uninstall`.

use super::config::{Config, ConfigScope};
use super::receipt::{BlankConfig, Receipt};
use super::{add, read_all, stubs};
use crate::Result;
use crate::sys::{fs, stdio};
use crate::util::text;

pub async fn uninstall(scope: &ConfigScope) -> Result<()> {
    let configs = read_all(scope).await?;
    let found = Receipt::load(scope).await?;
    let receipt = found.clone().unwrap_or_default();
    let mut has_removed = false;
    for config in &configs {
        has_removed |= remove_entries(config, &receipt).await?;
    }
    has_removed |= stubs::remove(scope, found.as_ref()).await?;
    for directory in receipt.directories.iter().rev() {
        // One that holds anything else stays.
        let _ = fs::remove_directory(directory).await;
    }
    fs::remove_tree(&add::copy_directory(scope)).await?;
    Receipt::discard(scope).await?;
    if !has_removed {
        let other = if scope.is_project { "" } else { " For a project's own configuration, add --project." };
        stdio::print(&format!("signoff is not installed in {}.{other}", scope.root));
    }
    Ok(())
}

async fn remove_entries(config: &Config, receipt: &Receipt) -> Result<bool> {
    let entries = config.plugin_entries(receipt.package.as_deref()).await;
    if entries.is_empty() {
        return Ok(false);
    }
    let mut document = config.document.clone();
    for entry in entries.iter().rev() {
        document = document.remove_item(entry.key, entry.index)?;
        if receipt.keys.iter().any(|key| key == entry.key) {
            document = document.remove_if_empty(entry.key)?;
        }
    }
    match receipt.blank.as_ref().filter(|blank| blank.digest == text::digest(config.document.text())) {
        Some(BlankConfig { before: None, .. }) => fs::remove(&config.file).await?,
        Some(BlankConfig { before: Some(before), .. }) => Config::write(&config.file, before).await?,
        None => Config::write(&config.file, &document.text()).await?,
    }
    // Whole, since it may hold options that the user will want again.
    entries.iter().for_each(|entry| stdio::print(&format!("Removed {} from {}", entry.item, config.file)));
    Ok(true)
}
