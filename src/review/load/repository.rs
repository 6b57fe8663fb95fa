//! A repository's changes. Git says which files differ and gives their contents; the diff itself is
//! ours, so no setting of the user's can change it, and nothing is written.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures::{StreamExt, stream};

use super::{LoadedFiles, MAX_TOTAL_BYTES, read_from_disk};
use crate::review::api::{DiffType, ViewOptions};
use crate::review::file::{Body, FileSource, FileVersion, MAX_FILE_BYTES, REGULAR};
use crate::session::ledger::Snapshot;
use crate::sys::{Bytes, fs, pace, path};
use crate::util::text::count;
use crate::vcs::Git;
use crate::vcs::changes::{self, Change, Comparison, SUBMODULE};
use crate::vcs::objects::Object;
use crate::vcs::status::StatusEntry;
use crate::{Error, ErrorKind, Result};

const MAX_FILES: usize = 20_000;
const PARALLEL_READS: usize = 16;

pub async fn changes(directory: &str, view: &ViewOptions, agent_directory: &str) -> Result<LoadedFiles> {
    let snapshot = Snapshot::take(directory).await.map_err(|error| match error.is(ErrorKind::Unsupported) {
        true => Error::new(format!(
            "{directory} is not in a git repository. Run `git init` there, or annotate its files instead."
        )),
        false => error,
    })?;
    let git = Git::new(&snapshot.root);
    let mut view = view.clone();
    let comparison = compare(&git, &snapshot, &mut view).await?;
    let mut changes = git.changes(&comparison).await?;
    if comparison.ends_on_disk() {
        changes = with_status(changes, &snapshot, &comparison).await;
    }

    let mut notes = Vec::new();
    let scope = path::inside(&snapshot.root, &fs::real_path(directory).await?).filter(|scope| !scope.is_empty());
    if let Some(scope) = scope {
        let all = changes.len();
        changes.retain(|change| change.path().starts_with(format!("{scope}/").as_bytes()));
        if changes.len() < all {
            notes.push(format!("Not shown: {} outside {scope}/.", count(all - changes.len(), "changed file")));
        }
    }

    if changes.len() > MAX_FILES {
        return Err(Error::new(format!(
            "{} files have changed, and a review holds up to {MAX_FILES}. Add build output to .gitignore, or review one directory.",
            changes.len()
        )));
    }

    let mut sources = read(&git, changes, comparison.ends_on_disk()).await?;
    let conflicted =
        snapshot.status.entries.iter().filter(|entry| entry.conflicted && !matches!(comparison, Comparison::Trees(..)));
    let conflicted: BTreeSet<_> = conflicted.map(|entry| String::from_utf8_lossy(&entry.path)).collect();
    sources.iter_mut().for_each(|source| source.conflicted = conflicted.contains(source.path.as_str()));
    let covers_tree = notes.is_empty()
        && snapshot.status.entries.iter().all(|entry| match comparison {
            Comparison::TreeToDisk(_) => true,
            Comparison::TreeToIndex(_) => !entry.has_unstaged_changes(),
            Comparison::IndexToDisk => entry.code.starts_with([' ', '?']),
            Comparison::Trees(..) => false,
        });
    let agent_directory = fs::real_path(agent_directory).await.unwrap_or_default();
    Ok(LoadedFiles {
        sources,
        notes,
        foreign_root: (path::inside(&snapshot.root, &agent_directory).as_deref() != Some(""))
            .then(|| snapshot.root.clone()),
        shows_disk: comparison.ends_on_disk(),
        covers_tree,
        stamp: stamp(&snapshot, &view),
        snapshot: Some(Rc::new(snapshot)),
        view,
    })
}

pub async fn commits(directory: &str, comparison: &Comparison) -> Result<Vec<FileSource>> {
    let git = Git::new(directory);
    read(&git, git.changes(comparison).await?, false).await
}

pub fn stamp(snapshot: &Snapshot, view: &ViewOptions) -> String {
    let mut parts = vec![snapshot.tree.head.as_deref().unwrap_or_default()];
    if !matches!(view.diff_type, Some(DiffType::LastCommit | DiffType::Branch | DiffType::MergeBase)) {
        parts.extend(snapshot.tree.dirty.iter().flat_map(|(path, digest)| [path.as_str(), digest]));
    }
    if matches!(view.diff_type, Some(DiffType::Staged | DiffType::Unstaged)) {
        parts.extend(snapshot.status.entries.iter().map(|entry| entry.code.as_str()));
    }
    Bytes::from(parts.join("\0").as_str()).digest()
}

/// The states that `view` asks to compare. Fills in its defaults.
async fn compare(git: &Git, snapshot: &Snapshot, view: &mut ViewOptions) -> Result<Comparison> {
    view.base.take_if(|base| base.trim().is_empty());
    let diff_type =
        *view.diff_type.get_or_insert(if view.base.is_some() { DiffType::SinceBase } else { DiffType::Uncommitted });
    let head = || {
        snapshot
            .tree
            .head
            .clone()
            .ok_or_else(|| Error::new("This repository has no commit yet. Review the uncommitted changes."))
    };
    let or_empty = async |commit: Option<String>| match commit {
        Some(commit) => Ok(commit),
        None => git.empty_tree().await,
    };
    let mut base = async || -> Result<String> {
        let name = match view.base.clone() {
            Some(name) => name,
            None => git.default_base().await?,
        };
        let commit = git.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await;
        let commit =
            commit.map_err(|error| error.context(format!("The base `{name}` is not a branch, tag or commit here")))?;
        view.base = Some(name);
        Ok(commit)
    };
    let fork_point = async |base: String| {
        let found = git.line(&["merge-base", &base, &head()?]).await;
        found.map_err(|_| {
            Error::new("The base shares no history with this branch. In a shallow clone, fetch more of it.")
        })
    };
    Ok(match diff_type {
        DiffType::Uncommitted => Comparison::TreeToDisk(or_empty(head().ok()).await?),
        DiffType::Staged => Comparison::TreeToIndex(or_empty(head().ok()).await?),
        DiffType::Unstaged => Comparison::IndexToDisk,
        DiffType::All => Comparison::TreeToDisk(git.empty_tree().await?),
        DiffType::LastCommit => {
            Comparison::Trees(or_empty(git.commit(&format!("{}^", head()?)).await?).await?, head()?)
        }
        DiffType::Branch => Comparison::Trees(base().await?, head()?),
        DiffType::MergeBase => Comparison::Trees(fork_point(base().await?).await?, head()?),
        DiffType::SinceBase => Comparison::TreeToDisk(fork_point(base().await?).await?),
        DiffType::LocalVsRemote => {
            let missing = || Error::new("This branch has no upstream. Push it, or name a base with --base REF.");
            Comparison::TreeToDisk(git.commit("@{upstream}").await?.ok_or_else(missing)?)
        }
    })
}

/// Adds untracked files, and drops those that were only touched: the plumbing cannot tell without writing the index.
async fn with_status(changes: Vec<Change>, snapshot: &Snapshot, comparison: &Comparison) -> Vec<Change> {
    let entries = &snapshot.status.entries;
    let is_from_index = *comparison == Comparison::IndexToDisk;
    let status_can_tell = is_from_index
        || matches!(comparison, Comparison::TreeToDisk(tree) if Some(tree) == snapshot.tree.head.as_ref());
    let relevant = entries.iter().filter(|entry| !is_from_index || entry.has_unstaged_changes());
    let dirty: BTreeSet<&[u8]> = pace::collect(relevant.flat_map(StatusEntry::paths)).await;
    let real = changes.into_iter().filter(|change| !status_can_tell || dirty.contains(change.path()));
    let mut by_path: BTreeMap<Vec<u8>, Change> =
        pace::collect(real.map(|change| (change.path().to_vec(), change))).await;
    for entry in entries.iter().filter(|entry| entry.is_untracked() || entry.conflicted) {
        // A directory is listed only when it is a repository of its own.
        let (path, mode) = entry.path.strip_suffix(b"/").map_or((&entry.path[..], 0), |path| (path, SUBMODULE));
        let change = by_path.entry(path.to_vec()).or_insert(Change { old: None, new: None });
        change.new.get_or_insert(changes::TreeEntry { path: path.to_vec(), mode, object: None });
        pace::yield_if_due().await;
    }
    by_path.into_values().collect()
}

async fn read(git: &Git, changes: Vec<Change>, ends_on_disk: bool) -> Result<Vec<FileSource>> {
    let versions = changes.iter().flat_map(|change| change.old.iter().chain(&change.new));
    let ids: BTreeSet<&str> = pace::collect(
        versions.filter(|version| version.mode != SUBMODULE).filter_map(|version| version.object.as_deref()),
    )
    .await;
    let objects = git.objects(&Vec::from_iter(ids), MAX_FILE_BYTES, MAX_TOTAL_BYTES).await?;
    let budget = Cell::new(MAX_TOTAL_BYTES);
    let version = async |version: &Option<changes::TreeEntry>| {
        let changes::TreeEntry { path, mode, object } = version.as_ref()?;
        let body = match object {
            _ if *mode == SUBMODULE => submodule(git, path, object.as_deref()).await,
            Some(id) => match objects.get(id) {
                Some(Object::Content(bytes)) => Body::Bytes(bytes.clone()),
                Some(Object::TooLarge(size)) => Body::TooLarge(*size),
                None => Body::Unreadable(format!("the repository lacks object {id}")),
            },
            None if ends_on_disk => {
                let on_disk = read_from_disk(&git.directory, path, &budget).await?;
                // Git knows better where the file system has no executable bit.
                return Some(FileVersion { mode: if *mode == 0 { on_disk.mode } else { *mode }, ..on_disk });
            }
            None => Body::Unreadable("it is not staged".into()),
        };
        Some(FileVersion { mode: if *mode == 0 { REGULAR } else { *mode }, body })
    };
    let reads = changes.iter().map(async |change| {
        let name = |path: &[u8]| String::from_utf8_lossy(path).into_owned();
        let old_path = change.old.as_ref().filter(|old| old.path != change.path()).map(|old| name(&old.path));
        FileSource {
            path: name(change.path()),
            old_path,
            old: version(&change.old).await,
            new: version(&change.new).await,
            ..FileSource::default()
        }
    });
    let (mut reads, mut sources) = (stream::iter(reads).buffered(PARALLEL_READS), Vec::new());
    while let Some(source) = reads.next().await {
        sources.extend(Some(source).filter(differs));
        pace::yield_if_due().await;
    }
    pair_moved_files(&mut sources).await;
    Ok(sources)
}

/// A submodule reads as git shows it: one line that names its commit.
async fn submodule(git: &Git, relative: &[u8], commit: Option<&str>) -> Body {
    let described = match commit {
        Some(commit) => Ok(commit.to_owned()),
        None => {
            Git::new(&path::join(&[&git.directory, &String::from_utf8_lossy(relative)])).status().await.map(|status| {
                format!(
                    "{}{}",
                    status.head.unwrap_or_else(|| "(none)".into()),
                    if status.entries.is_empty() { "" } else { "-dirty" }
                )
            })
        }
    };
    described.map_or_else(
        |error| Body::Unreadable(error.to_string()),
        |commit| Body::Bytes(format!("Subproject commit {commit}\n").as_str().into()),
    )
}

fn differs(source: &FileSource) -> bool {
    match (&source.old, &source.new) {
        (None, None) => false,
        (Some(old), Some(new)) if old.mode == new.mode && source.old_path.is_none() => {
            old.bytes().is_none() || old.bytes() != new.bytes()
        }
        _ => true,
    }
}

/// Git sees a file that was moved but not staged as one deleted and one untracked.
async fn pair_moved_files(sources: &mut Vec<FileSource>) {
    let content = |version: &Option<FileVersion>| {
        version.as_ref()?.bytes().filter(|bytes| !bytes.is_empty()).map(|bytes| bytes.digest())
    };
    let mut deleted = BTreeMap::new();
    for (index, source) in sources.iter().enumerate().filter(|(_, source)| source.new.is_none()) {
        deleted.extend(content(&source.old).map(|digest| (digest, index)));
        pace::yield_if_due().await;
    }
    for added in 0..sources.len() {
        if sources[added].old.is_none()
            && !deleted.is_empty()
            && let Some(origin) = content(&sources[added].new).and_then(|digest| deleted.remove(&digest))
        {
            (sources[added].old, sources[added].old_path) =
                (sources[origin].old.take(), Some(sources[origin].path.clone()));
        }
        pace::yield_if_due().await;
    }
    sources.retain(|source| source.old.is_some() || source.new.is_some());
}
