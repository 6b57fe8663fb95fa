//! Gets commits from a remote, and changes no branch, ref or file.

use super::error::{Result, VcsError};
use super::git::Git;
use crate::model::CommitId;
use crate::sys::{fs, path, time};
use crate::util::secrets;

const TIMEOUT_MS: u64 = 600_000;

impl Git {
    pub async fn fetch(&self, remote: &str, commits: &[&CommitId]) -> Result<()> {
        self.fetch_with(&[], remote, commits).await
    }

    /// Makes an empty repository here, unless there is one.
    pub async fn init(&self) -> Result<()> {
        self.run(&["init", "--quiet", "--template="], None).await.map(drop)
    }

    /// Into a repository of our own, without the commits' history. `header` is sent to `url` alone.
    pub async fn fetch_shallow(&self, url: &str, header: Option<&str>, commits: &[&CommitId]) -> Result<()> {
        // A fetch that was killed leaves its lock.
        fs::remove(&path::join(&[&self.directory, ".git", "shallow.lock"])).await?;
        let git = match header {
            Some(header) => self.clone().with_setting(&format!("http.{url}.extraheader"), header),
            None => self.clone(),
        };
        git.fetch_with(&["--depth=1"], url, commits).await
    }

    async fn fetch_with(&self, options: &[&str], remote: &str, commits: &[&CommitId]) -> Result<()> {
        let quiet =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
        let command = self.online_command(&[&quiet, options, &["--", remote]].concat());
        // In a group of its own it has no terminal, so ssh cannot draw a prompt over OpenCode.
        let command = command.args(commits.iter().map(|commit| commit.as_str())).own_group();

        let output = time::timeout(TIMEOUT_MS, command.output(None, 1 << 20)).await;
        let output = output.ok_or(VcsError::TimedOut { command: "fetch".into(), seconds: TIMEOUT_MS / 1000 })??;
        if !output.exit.succeeded() {
            return Err(VcsError::Failed { command: "fetch".into(), stderr: secrets::mask(output.stderr.trim()) });
        }
        Ok(())
    }
}
