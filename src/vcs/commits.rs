//! Commits, branches and how they are related.

use super::error::{Result, VcsError};
use super::git::Git;
use crate::Error;
use crate::model::{CommitId, TreeId};
use crate::sys::Bytes;

impl Git {
    /// The commit that `name` stands for, if there is one.
    pub async fn commit(&self, name: &str) -> Result<Option<CommitId>> {
        let name = format!("{name}^{{commit}}");
        let output = self.attempt(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name], None).await?;
        Ok(output.exit.succeeded().then(|| output.stdout.text().trim().into()))
    }

    /// [`Git::commit`] for a name that the user gave, where git's reason is worth showing.
    pub async fn named_commit(&self, name: &str) -> Result<CommitId> {
        Ok(self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await?.into())
    }

    /// `None` before the first commit.
    pub async fn head(&self) -> Result<Option<CommitId>> {
        Ok(self.answer(&["rev-parse", "--verify", "--quiet", "HEAD"]).await?.map(CommitId::from))
    }

    /// `None` when detached.
    pub async fn branch(&self) -> Result<Option<String>> {
        self.answer(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await
    }

    /// With no commit, the tree with no files, whose id depends on the repository's hash function.
    pub async fn tree_of(&self, commit: Option<&CommitId>) -> Result<TreeId> {
        let tree = match commit {
            Some(commit) => {
                self.line(&["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]).await
            }
            None => self.line(&["hash-object", "-t", "tree", "--stdin"]).await,
        };
        Ok(tree?.into())
    }

    /// The branch that work here is most likely to be merged into.
    pub async fn default_base(&self) -> Result<String> {
        for name in ["origin/HEAD", "origin/main", "origin/master", "main", "master"] {
            if self.commit(name).await?.is_some() {
                return self.line(&["rev-parse", "--abbrev-ref", name]).await;
            }
        }
        Err(Error::usage("There is no main or master branch to compare with")
            .with_hint("Name one with --base REF.")
            .into())
    }

    /// `None` for commits that share no history.
    pub async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.answer(&["merge-base", "--end-of-options", one, other]).await?.map(CommitId::from))
    }

    /// A commit is its own ancestor. One that the repository lacks is nobody's.
    pub async fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> bool {
        older == newer
            || self.run(&["merge-base", "--is-ancestor", "--end-of-options", older, newer], None).await.is_ok()
    }

    pub async fn is_shallow(&self) -> Result<bool> {
        Ok(self.line(&["rev-parse", "--is-shallow-repository"]).await? != "false")
    }

    /// The messages of the latest `count` commits that `head` has and `base` lacks.
    pub async fn messages(&self, base: &CommitId, head: &CommitId, count: usize) -> Result<String> {
        self.line(&["rev-list", &format!("-n{count}"), "--no-commit-header", "--format=%B", head, "--not", base]).await
    }

    /// A unified diff of at most `limit` bytes.
    pub async fn patch(&self, old: &CommitId, new: &CommitId, limit: usize) -> Result<Bytes> {
        let output = self.command(&["diff-tree", "-p", "-M", "--no-color", old, new, "--"]).output(None, limit).await?;
        if !output.exit.succeeded() {
            return Err(VcsError::Failed { command: "diff-tree".into(), stderr: output.stderr.trim().into() });
        }
        Ok(output.stdout)
    }
}
