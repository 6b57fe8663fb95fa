//! Fixes what is reviewed: three commits and their diff. Nothing is ever checked out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::diff::{self, ChangedFile};
use super::finding::Gap;
use super::github::PullClient;
use super::objects;
use crate::util::text;
use crate::vcs::Git;
use crate::vcs::changes::Comparison;
use crate::{Error, ErrorKind, Result};

const MAX_LOCAL_DIFF: usize = 32 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pinned {
    /// `owner/repo#12`, or `branch against base`.
    pub name: String,
    pub title: String,
    pub description: String,
    /// A repository that has the three commits.
    pub repository: String,
    /// The tip of the branch that is merged into. The rules come from here.
    pub base: String,
    /// Where the diff starts.
    pub merge_base: String,
    pub head: String,
    pub files: Vec<ChangedFile>,
    /// The changed files that GitHub does not list.
    pub unlisted: Option<Gap>,
}

impl Pinned {
    /// `directory` is where a clone may be, which saves a download.
    pub async fn pull(github: &mut PullClient, directory: &str) -> Result<Self> {
        let pull = github.pull().await?;
        let (files, (git, merge_base)) = futures::try_join!(github.files(), objects::obtain(github, &pull, directory))?;
        // The list of files is of whatever the head was at the time.
        github.expect_head(&pull.head.sha).await?;
        let mut unlisted = None;
        if files.len() < pull.changed_files {
            let listed: BTreeSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
            let changes = git.changes(&Comparison::Trees(merge_base.clone(), pull.head.sha.clone())).await?;
            let paths = changes.iter().map(|change| String::from_utf8_lossy(change.path()).into_owned());
            let reason = format!("GitHub lists only {} of the {} files", files.len(), pull.changed_files);
            unlisted = Some(Gap { reason, paths: paths.filter(|path| !listed.contains(path.as_str())).collect() });
        }
        Ok(Self {
            name: github.address.to_string(),
            title: github.client.scrub(&pull.title),
            description: github.client.scrub(&pull.body.unwrap_or_default()),
            repository: git.directory,
            base: pull.base.sha,
            merge_base,
            head: pull.head.sha,
            files,
            unlisted,
        })
    }

    /// The commits of the checked-out branch that are not in `base`.
    pub async fn branch(git: &Git, base: Option<String>) -> Result<Self> {
        let base_name = match base {
            Some(name) => name,
            None => git.default_base().await?,
        };
        let unknown = |name: &str| Error::usage(format!("`{name}` is not a commit in this repository."));
        let base = git.commit(&base_name).await?.ok_or_else(|| unknown(&base_name))?;
        let head = git.commit("HEAD").await?.ok_or_else(|| unknown("HEAD"))?;
        let merge_base = git.line(&["merge-base", &base, &head]).await.map_err(|_| {
            Error::new(format!("This branch shares no history with {base_name}. Name its base with --base REF."))
        })?;
        let command = git.command(&["diff-tree", "-p", "-M", "--no-color", &merge_base, &head, "--"]);
        let output = match command.output(None, MAX_LOCAL_DIFF).await {
            Ok(output) if output.exit.succeeded() => output.stdout.text(),
            Ok(output) => return Err(Error::new(format!("git diff-tree failed: {}", output.stderr.trim()))),
            Err(error) if error.is(ErrorKind::TooLarge) => {
                return Err(error.context("The diff cannot be reviewed; try --base REF"));
            }
            Err(error) => return Err(error),
        };
        let title = git.line(&["rev-parse", "--abbrev-ref", "HEAD"]).await?;
        let log = git.line(&["rev-list", "-n30", "--no-commit-header", "--format=%B", &head, "--not", &base]).await;
        Ok(Self {
            name: format!("{title} against {base_name}"),
            title,
            description: log.unwrap_or_default(),
            repository: git.directory.clone(),
            base,
            merge_base,
            head,
            files: diff::from_git(&output),
            unlisted: None,
        })
    }

    /// `owner/repo#12 at 0123abc (3 files)`
    pub fn describe(&self) -> String {
        format!("{} at {:.7} ({})", self.name, self.head, text::count(self.files.len(), "file"))
    }

    pub fn is_branch(&self) -> bool {
        self.name.starts_with(&format!("{} against ", self.title))
    }

    pub fn git(&self) -> Git {
        Git::new(&self.repository)
    }
}
