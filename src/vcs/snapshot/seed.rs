//! Starts a store's index as a copy of the user's, so that the first snapshot does not read every file.

use std::collections::BTreeMap;

use super::store::Store;
use crate::model::RepoPath;
use crate::sys::{fs, log, pace};
use crate::vcs::checkout::Checkout;
use crate::vcs::error::Result;
use crate::vcs::filters::Conversion;
use crate::vcs::index;

/// Reading this many files costs less than the git processes that would spare it.
const MIN_LISTING_BYTES: usize = 16 << 10;

/// Where the copy cannot be used, as for a split or a sparse index, the store starts with none.
pub async fn from_users_index(store: &Store, checkouts: &[Checkout]) -> Result<()> {
    if checkouts[0].listing.len() < MIN_LISTING_BYTES {
        return Ok(());
    }
    if let Err(error) = copy(store, checkouts).await {
        log::debug!("snapshot: every file is read, as the index could not be borrowed: {error}");
    }
    Ok(())
}

async fn copy(store: &Store, checkouts: &[Checkout]) -> Result<()> {
    let Checkout { layout, git: users_git, .. } = &checkouts[0];
    // Under another name until it is right, as a crash must not leave the user's flags in the store.
    let (file, _removal) = store.temporary_index();
    let git = store.git_at(&layout.root).with_variable("GIT_INDEX_FILE", &file);

    // Git distrusts the entries that are as young as their index, so the copy keeps its time.
    let modified_ms = fs::metadata(&layout.index_file()).await?.modified_ms;
    fs::copy(&layout.index_file(), &file).await?;
    fs::set_mode(&file, 0o600).await?;
    fs::set_modified(&file, modified_ms).await?;

    let stats = git.list_stats().await?.to_vec();
    let entries: Vec<_> = pace::collect(index::recorded_stats(&stats)).await;
    if entries.iter().any(|(entry, _)| entry.is_sparse()) {
        return Ok(());
    }
    let settings = users_git.conversion_settings().await?;
    let conversions = users_git.conversions(&settings, entries.iter().map(|(entry, _)| entry.path)).await?;
    let sizes = store.reader(checkouts).sizes(entries.iter().map(|(entry, _)| entry.object)).await?;
    let sizes: BTreeMap<&str, u64> = pace::collect(sizes.iter().map(|(id, size)| (id.as_str(), *size))).await;

    // An id is that of the bytes on the disk only if nothing converted them. A change of line ends shows in the size,
    // even if it was made under settings that are long gone.
    let mut unusable = Vec::new();
    for (entry, recorded) in &entries {
        let path = RepoPath::from(entry.path);
        let is_same_size = recorded.is_some_and(|recorded| sizes.get(entry.object) == Some(&recorded.size));
        let is_rewritten = matches!(conversions.get(&path), Some(Conversion::Filter | Conversion::Encoding));
        if !entry.is_ordinary() || !is_same_size || is_rewritten {
            unusable.push(path);
        }
        pace::yield_if_due().await;
    }
    git.edit_index(&unusable, &[], layout.id_length()).await?;
    Ok(fs::rename(&file, &store.file("index")).await?)
}
