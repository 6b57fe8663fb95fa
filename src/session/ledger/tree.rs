//! The fingerprint of a working tree: its commit, and a digest of each file that differs from it.

mod folders;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use futures::future::{FutureExt, LocalBoxFuture, Shared};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::sys::{fs, pace, path};
use crate::vcs::Git;
use crate::vcs::status::{GitStatus, StatusEntry};

/// A larger file is known by its size and time, and never read.
const MAX_HASHED_BYTES: usize = 2 << 20;
const PARALLEL_READS: usize = 16;
/// How deep repositories inside repositories are looked into.
const MAX_NESTING: usize = 4;
const REMEMBERED_COMMIT_PAIRS: usize = 4;

/// Staging a file does not change this.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    pub head: Option<String>,
    /// By path from the top of the repository. Where there are very many, a folder stands for all that is in it.
    pub dirty: BTreeMap<String, String>,
    /// A path whose changes do not count. See [`Trees::leave_out`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
}

/// A working tree at one moment, from one git process.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// The top of the repository.
    pub root: String,
    pub status: GitStatus,
    pub tree: Tree,
    /// As [`Tree::dirty`], but with every file by itself.
    pub files: BTreeMap<String, String>,
    committed: Rc<Committed>,
}

/// The paths that differ between two commits, for the last few pairs that were asked about. They never change, and
/// after a commit the same question comes with every turn.
type Committed = RefCell<VecDeque<([Option<String>; 2], Rc<Vec<String>>)>>;

impl Snapshot {
    /// Outside a repository, an error with code [`crate::vcs::NOT_A_REPOSITORY`].
    pub async fn take(directory: &str) -> Result<Self> {
        Self::take_with(directory, None, 0).await
    }

    async fn take_with(directory: &str, left_out: Option<&str>, nesting: usize) -> Result<Self> {
        let git = Git::new(directory);
        let (status, root) = futures::try_join!(git.status(), find_root(directory))?;
        let paths = status.entries.iter().flat_map(StatusEntry::paths);
        let digests = paths
            .map(async |path| (String::from_utf8_lossy(path).into_owned(), digest_on_disk(&root, path, nesting).await));
        let mut files = BTreeMap::new();
        let mut digests = stream::iter(digests).buffer_unordered(PARALLEL_READS);
        // An unbroken run of finished reads would starve the host's timers.
        while let Some((path, digest)) = digests.next().await {
            files.insert(path, digest);
            pace::yield_if_due().await;
        }
        drop(digests);
        let left_out = left_out.and_then(|file| path::inside(&root, file));
        left_out.iter().for_each(|path| drop(files.remove(path)));
        let tree = Tree { head: status.head.clone(), dirty: pace::collect(folders::bounded(&files)).await, left_out };
        Ok(Self { tree, root, status, files, committed: Rc::default() })
    }

    /// The paths whose content is not what it was in `earlier`, or their folder where `earlier` knows only that.
    /// Committing a file does not change it. Runs git only when the commit has moved.
    pub async fn changed_since(&self, earlier: &Tree) -> Result<Vec<String>> {
        let has_moved = earlier.head != self.tree.head;
        let committed = if has_moved { self.committed_since(earlier).await? } else { Rc::default() };
        let counts = |path: &&String| [earlier, &self.tree].iter().all(|tree| tree.left_out.as_ref() != Some(path));
        let mut suspects: BTreeSet<&String> = pace::collect(self.files.keys().chain(&*committed).filter(counts)).await;
        let mut changed = Vec::new();
        for (path, then) in earlier.dirty.iter().filter(|(path, _)| self.tree.left_out.as_ref() != Some(path)) {
            let is_same = if folders::is_folder(then) {
                let inside: Vec<&String> = suspects.iter().copied().filter(|file| folders::holds(path, file)).collect();
                let mut digests = Vec::new();
                for &file in &inside {
                    suspects.remove(file);
                    digests.push(self.digest_of(file).await);
                    pace::yield_if_due().await;
                }
                *then == folders::digest(inside.into_iter().zip(&digests))
            } else {
                suspects.remove(path);
                (has_moved || self.files.contains_key(path)) && *then == self.digest_of(path).await
            };
            changed.extend((!is_same).then_some(path));
            pace::yield_if_due().await;
        }
        suspects.extend(changed);
        Ok(pace::collect(suspects.into_iter().cloned()).await)
    }

    async fn digest_of(&self, path: &str) -> String {
        match self.files.get(path) {
            Some(digest) => digest.clone(),
            None => digest_on_disk(&self.root, path.as_bytes(), 0).await,
        }
    }

    async fn committed_since(&self, earlier: &Tree) -> Result<Rc<Vec<String>>> {
        let pair = [earlier.head.clone(), self.tree.head.clone()];
        if let Some((_, paths)) = self.committed.borrow().iter().find(|(known, _)| *known == pair) {
            return Ok(paths.clone());
        }
        let arguments: &[&str] = match (&earlier.head, &self.tree.head) {
            (Some(old), Some(new)) => &["diff-tree", "-r", "-z", "--name-only", "--end-of-options", old, new],
            (Some(only), None) | (None, Some(only)) => {
                &["ls-tree", "-r", "-z", "--name-only", "--end-of-options", only]
            }
            (None, None) => return Ok(Rc::default()),
        };
        let output = Git::new(&self.root).run(arguments, None).await?.text();
        let paths: Rc<Vec<String>> = Rc::new(pace::collect(output.split_terminator('\0').map(String::from)).await);
        let mut committed = self.committed.borrow_mut();
        committed.push_front((pair, paths.clone()));
        committed.truncate(REMEMBERED_COMMIT_PAIRS);
        Ok(paths)
    }
}

/// What `git rev-parse --show-toplevel` would say, without a second process.
async fn find_root(directory: &str) -> Result<String> {
    let start = fs::real_path(directory).await?;
    let mut candidate = start.clone();
    while fs::link_metadata(&path::join(&[&candidate, ".git"])).await.is_err() {
        let parent = path::parent(&candidate);
        if parent == candidate {
            return Ok(start);
        }
        candidate = parent;
    }
    Ok(candidate)
}

async fn digest_on_disk(root: &str, path: &[u8], nesting: usize) -> String {
    let file = [root.as_bytes(), b"/", path].concat();
    let Ok(found) = fs::link_metadata(&file[..]).await else { return "deleted".into() };
    let content = match found.kind {
        fs::FileKind::File => fs::read(&file[..], MAX_HASHED_BYTES).await.map(|bytes| bytes.digest()).ok(),
        fs::FileKind::Symlink => fs::read_link(&file[..]).await.map(crate::util::text::digest).ok(),
        fs::FileKind::Directory if nesting < MAX_NESTING => digest_of_repository(&file, nesting + 1).await,
        fs::FileKind::Directory | fs::FileKind::Other => None,
    };
    let content = content.unwrap_or_else(|| format!("{}@{}", found.size, found.modified_ms));
    if found.mode & 0o100 == 0 { content } else { format!("{content}+x") }
}

/// Git names a submodule or a nested repository as one path, whatever has changed in it.
async fn digest_of_repository(directory: &[u8], nesting: usize) -> Option<String> {
    let directory = std::str::from_utf8(directory).ok()?;
    fs::link_metadata(&path::join(&[directory, ".git"])).await.ok()?;
    let snapshot = Snapshot::take_with(directory, None, nesting).boxed_local().await.ok()?;
    serde_json::to_vec(&snapshot.tree).ok().map(crate::util::text::digest)
}

type Taking = Shared<LocalBoxFuture<'static, Result<Rc<Snapshot>>>>;

/// Lets features that look at the tree at the same moment share one git process.
#[derive(Default)]
pub struct Trees {
    latest: RefCell<Option<(String, Taking)>>,
    left_out: RefCell<Option<String>>,
    committed: Rc<Committed>,
}

impl Trees {
    /// The snapshot of `directory` taken since the last [`Trees::invalidate`], or a new one.
    pub async fn current(&self, directory: &str) -> Result<Rc<Snapshot>> {
        let kept = self.latest.borrow().clone().filter(|(taken_in, _)| taken_in == directory);
        let (_, taking) = kept.unwrap_or_else(|| {
            let (owned, committed) = (directory.to_owned(), self.committed.clone());
            let left_out = self.left_out.borrow().clone();
            let taking = async move {
                Ok(Rc::new(Snapshot { committed, ..Snapshot::take_with(&owned, left_out.as_deref(), 0).await? }))
            };
            let latest = (directory.to_owned(), taking.boxed_local().shared());
            self.latest.replace(Some(latest.clone()));
            latest
        });
        taking.await
    }

    /// Keeps a file that we write ourselves, given by its real path, from making verdicts stale. It replaces the last one.
    pub fn leave_out(&self, file: &str) {
        self.left_out.replace(Some(file.into()));
    }

    /// Call this whenever the files may have changed.
    pub fn invalidate(&self) {
        self.latest.take();
    }
}
