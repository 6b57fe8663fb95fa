//! Reads the files that a review is about.

mod documents;
mod repository;

use std::rc::Rc;

use super::api::{DiffType, ViewOptions};
use super::file::{Body, FileSource, FileVersion, MAX_FILE_BYTES, REGULAR};
use super::request::Subject;
use crate::session::ledger::Snapshot;
use crate::sys::{fs, pace, path};
use crate::vcs::changes::{Comparison, SYMLINK};
use crate::vcs::patch::{self, FilePatch};
use crate::{Error, Result};

/// For all files together. Those past it are listed but not read.
pub const MAX_TOTAL_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct LoadedFiles {
    pub sources: Vec<FileSource>,
    /// The view that was asked for, with its defaults filled in.
    pub view: ViewOptions,
    pub notes: Vec<String>,
    /// What the paths are relative to, where that is not the agent's directory.
    pub foreign_root: Option<String>,
    /// The repository as it was just before the files were read.
    pub snapshot: Option<Rc<Snapshot>>,
    /// The new side of the diff is the working tree.
    pub shows_disk: bool,
    /// No uncommitted change is left out, so a decision is a verdict on the working tree.
    pub covers_tree: bool,
    /// Differs from a later [`stamp`] if the files have changed.
    pub stamp: String,
}

/// `agent_directory` is where the agent works.
pub async fn load(subject: &Subject, view: &ViewOptions, agent_directory: &str) -> Result<LoadedFiles> {
    let sources = match subject {
        Subject::Changes { directory, .. } => return repository::changes(directory, view, agent_directory).await,
        Subject::Commits { directory, old, new, .. } => {
            repository::commits(directory, &Comparison::Trees(old.clone(), new.clone())).await?
        }
        Subject::Patch { text, .. } => from_patch(text).await?,
        Subject::Files { paths } => return documents::files(paths, view, agent_directory).await,
        Subject::Text { text } => vec![documents::markdown("Text", text)],
        Subject::Plan { text, .. } => vec![documents::markdown("Plan", text)],
        Subject::Answers { answers } => answers.iter().map(documents::answer).collect(),
    };
    Ok(LoadedFiles {
        sources,
        view: ViewOptions { diff_type: None, base: None, ..view.clone() },
        ..LoadedFiles::default()
    })
}

/// The view that a review opens with.
pub fn first_view(subject: &Subject) -> ViewOptions {
    match subject {
        Subject::Changes { diff_type, base, .. } => {
            ViewOptions { diff_type: *diff_type, base: base.clone(), ..ViewOptions::default() }
        }
        _ => ViewOptions::default(),
    }
}

pub fn diff_types(subject: &Subject) -> Vec<DiffType> {
    match subject {
        Subject::Changes { .. } => super::arguments::DIFF_TYPES.iter().map(|(_, diff_type)| *diff_type).collect(),
        _ => Vec::new(),
    }
}

/// The state of the files on disk; empty for a subject that cannot change.
pub async fn stamp(subject: &Subject, view: &ViewOptions) -> Result<String> {
    match subject {
        Subject::Changes { directory, .. } => Ok(repository::stamp(&Snapshot::take(directory).await?, view)),
        Subject::Files { paths } => Ok(documents::stamp(&documents::find(paths).await?).await),
        _ => Ok(String::new()),
    }
}

/// A file under `root` as git would store it, or `None` if there is none. `budget` is what may still be read.
pub async fn read_from_disk(root: &str, relative: &[u8], budget: &std::cell::Cell<usize>) -> Option<FileVersion> {
    let file = [root.as_bytes(), b"/", relative].concat();
    let unreadable = |error: Error| Body::Unreadable(error.to_string());
    let found = match fs::link_metadata(&file[..]).await {
        Err(error) if error.is_absent() => return None,
        Err(error) => return Some(FileVersion { mode: REGULAR, body: unreadable(error) }),
        Ok(found) => found,
    };
    if found.kind == fs::FileKind::Symlink {
        let target = fs::read_link(&file[..]).await;
        return Some(FileVersion {
            mode: SYMLINK,
            body: target.map_or_else(unreadable, |target| Body::Bytes(target.as_str().into())),
        });
    }
    let body = if found.size > MAX_FILE_BYTES.min(budget.get()) as u64 {
        Body::TooLarge(found.size)
    } else {
        budget.set(budget.get() - found.size as usize);
        fs::read(&file[..], MAX_FILE_BYTES).await.map_or_else(unreadable, Body::Bytes)
    };
    Some(FileVersion { mode: if found.mode & 0o100 == 0 { REGULAR } else { 0o100_755 }, body })
}

/// `path` as the agent would name it.
fn relative_name(agent_directory: &str, path: &str) -> String {
    path::inside(agent_directory, path).unwrap_or_else(|| path.into())
}

async fn from_patch(text: &str) -> Result<Vec<FileSource>> {
    let mut sources = Vec::new();
    let mut times_seen = std::collections::BTreeMap::new();
    for mut source in patch::files(text).map(patched) {
        // A series of commits can change one file twice, and comments are anchored by path.
        let time = *times_seen.entry(source.path.clone()).and_modify(|times| *times += 1).or_insert(1);
        if time > 1 {
            source.path = format!("{} (change {time})", source.path);
        }
        sources.push(source);
        pace::yield_if_due().await;
    }
    if sources.is_empty() {
        return Err(Error::new("That is not a patch. Give the output of `git diff` or `diff -u`, without colours."));
    }
    Ok(sources)
}

fn patched(file: FilePatch) -> FileSource {
    let version = |path: &Option<String>, mode: Option<u32>| {
        path.as_ref().map(|_| FileVersion { mode: mode.unwrap_or(REGULAR), body: Body::InPatch })
    };
    let path = file.new_path.clone().or(file.old_path.clone()).unwrap_or_default();
    FileSource {
        old_path: file.old_path.clone().filter(|old| *old != path),
        path,
        old: version(&file.old_path, file.old_mode),
        new: version(&file.new_path, file.new_mode),
        patch: Some(file),
        ..FileSource::default()
    }
}
