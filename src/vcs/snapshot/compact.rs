//! Keeps stores small: packs them, and drops old snapshots.

use std::collections::BTreeSet;

use super::store::{MAX_STORE_BYTES, Store, StoreState};
use crate::storage::prune::{MAX_AGE_MS, is_old};
use crate::sys::env::Environment;
use crate::sys::{fs, log, path, time};
use crate::vcs::error::Result;

const DUE_TREES: usize = 100;
const DUE_BYTES: u64 = 64 << 20;
/// The latest trees stay whatever their age, as a verdict may have been given on one only today.
const ALWAYS_KEPT: usize = 20;
const MAX_KEPT: usize = 5000;
const MAX_LOG_BYTES: usize = 16 << 20;

pub async fn if_due(store: &Store) -> Result<()> {
    if !is_due(&store.state().await, 1) {
        return Ok(());
    }
    now(store).await
}

/// For a store that nothing else packs, such as one that only the `signoff` program uses. The lock is held.
pub async fn if_overdue(store: &Store, state: &mut StoreState) {
    if is_due(state, 4)
        && let Err(error) = compact(store, state).await
    {
        log::warn(format!("Snapshots could not be packed: {error}"));
    }
}

fn is_due(state: &StoreState, times: usize) -> bool {
    state.loose_trees >= DUE_TREES * times || state.loose_bytes >= DUE_BYTES * times as u64
}

/// Removes the stores that have not changed for 30 days, and older snapshots from the others.
pub async fn prune() {
    for name in fs::list(&Store::parent_directory()).await.unwrap_or_default() {
        let store = Store::named(&name, &Environment::default());
        if let Err(error) = prune_store(&store).await {
            log::warn(format!("Old snapshots could not be removed: {error}"));
        }
    }
}

async fn prune_store(store: &Store) -> Result<()> {
    if is_old(&store.directory, fs::FileKind::Directory).await {
        let _lock = store.lock().await?;
        // The rest is no git directory without this, so a removal that is cut short leaves nothing that is trusted.
        for name in ["state.json", "index", "HEAD"] {
            fs::remove(&store.file(name)).await?;
        }
        return Ok(fs::remove_tree(&store.directory).await?);
    }
    let trees = kept_trees(store).await?;
    if trees.iter().skip(ALWAYS_KEPT).any(|(at_ms, _)| is_expired(*at_ms)) { now(store).await } else { Ok(()) }
}

fn is_expired(at_ms: u64) -> bool {
    time::now_ms().saturating_sub(at_ms) > MAX_AGE_MS
}

pub(super) async fn now(store: &Store) -> Result<()> {
    let _lock = store.lock().await?;
    let mut state = store.state().await;
    let result = compact(store, &mut state).await;
    store.save(&state).await.and(result)
}

/// Each tree once, with when it was last kept, the latest first.
async fn kept_trees(store: &Store) -> Result<Vec<(u64, String)>> {
    let log = fs::read_text(&store.file("kept"), MAX_LOG_BYTES).await?.unwrap_or_default();
    let mut seen = BTreeSet::new();
    let lines = log.lines().rev().filter_map(|line| line.split_once(' ')).filter(|(_, tree)| seen.insert(*tree));
    Ok(lines.filter_map(|(at_ms, tree)| Some((at_ms.parse().ok()?, tree.into()))).take(MAX_KEPT).collect())
}

async fn compact(store: &Store, state: &mut StoreState) -> Result<()> {
    // A failure is tried again when as much has been added again, and not with each snapshot.
    state.packed_bytes += std::mem::take(&mut state.loose_bytes);
    state.loose_trees = 0;

    let mut trees = kept_trees(store).await?;
    let young = trees.iter().take_while(|(at_ms, _)| !is_expired(*at_ms)).count();
    trees.truncate(young.max(ALWAYS_KEPT));
    let pack = loop {
        let latest = state.latest.as_ref().map(|latest| latest.id.as_str());
        let (pack, size) = write_pack(store, trees.iter().map(|(_, tree)| tree.as_str()).chain(latest)).await?;
        if size <= MAX_STORE_BYTES / 2 || trees.is_empty() {
            state.packed_bytes = size;
            break pack;
        }
        trees.truncate(trees.len() / 2);
    };

    let log: String = trees.iter().rev().map(|(at_ms, tree)| format!("{at_ms} {tree}\n")).collect();
    fs::write_private(&store.file("kept"), log.as_str()).await?;
    remove_all_but(store, &pack).await
}

/// Returns the pack's name, without an ending, and its size.
async fn write_pack(store: &Store, trees: impl Iterator<Item = &str>) -> Result<(String, u64)> {
    let git = store.git_at(&store.directory);
    let present: String = git.sizes(trees).await?.iter().map(|(tree, _)| format!("{tree}\n")).collect();
    fs::create_private_directory(&store.file("objects/pack")).await?;

    // Borrowed and large files are not here, and that is no damage.
    let arguments = ["pack-objects", "-q", "--revs", "--missing=allow-any", "--delta-base-offset", "--threads=1"];
    let id = git.run(&[&arguments[..], &["objects/pack/pack"]].concat(), Some(present.as_str().into())).await?.text();
    let name = format!("pack-{}", id.trim());
    let size = fs::metadata(&store.file(&format!("objects/pack/{name}.pack"))).await?.size;
    Ok((name, size))
}

async fn remove_all_but(store: &Store, pack: &str) -> Result<()> {
    let remove = async |folder: String, is_removed: &dyn Fn(&str) -> bool| -> Result<()> {
        for name in fs::list(&folder).await?.iter().filter(|name| is_removed(name)) {
            fs::remove_tree(&path::join(&[&folder, name])).await?;
        }
        Ok(())
    };
    remove(store.file("objects"), &|name| name != "pack").await?;
    remove(store.file("objects/pack"), &|name| !name.starts_with(pack)).await?;
    remove(store.directory.clone(), &|name| name.starts_with("temporary-")).await
}
