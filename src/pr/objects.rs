//! Gets a pull request's commits, without changing a branch, a ref or a file of the user's.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::github::{self, Pull, PullClient};
use super::state_directory;
use crate::model::CommitId;
use crate::sys::{fs, path, time};
use crate::util::text;
use crate::vcs::Git;
use crate::{Error, Result};

/// A download that has not been used for this long is removed.
const KEEP_MS: f64 = 7.0 * 24.0 * 3_600_000.0;

/// A repository that has the base, the head and their merge base, and that merge base.
/// `here` is where a clone may be, which saves a download.
pub async fn obtain(github: &PullClient, pull: &Pull, here: &Git) -> Result<(Git, CommitId)> {
    let (base, head) = (commit_id(&pull.base.sha)?, commit_id(&pull.head.sha)?);
    if let Some(found) = in_clone(github, here, &base, &head).await {
        return Ok(found);
    }
    let merge_base = commit_id(&github.merge_base(&base, &head).await?)?;
    let git = download(github, &pull.base.repo.clone_url, &[&base, &head, &merge_base], here).await;
    Ok((git.map_err(|error| error.context(format!("Could not fetch the commits of {}", github.address)))?, merge_base))
}

/// These go on git's command line.
fn commit_id(id: &str) -> Result<CommitId> {
    let is_id = id.len() >= 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_id.then(|| id.into()).ok_or_else(|| Error::new("GitHub gave a commit id that is not one."))
}

async fn has_all(git: &Git, commits: &[&CommitId]) -> bool {
    futures::future::join_all(commits.iter().map(|id| git.commit(id))).await.iter().all(|id| matches!(id, Ok(Some(_))))
}

/// A full clone needs only the few objects that it lacks.
async fn in_clone(github: &PullClient, here: &Git, base: &CommitId, head: &CommitId) -> Option<(Git, CommitId)> {
    let git = Git::at_root(&here.directory, here.environment()).await.ok()?;
    // A shallow one can give a wrong merge base, and a partial one lacks the files.
    if git.is_shallow().await.ok()? || git.is_partial_clone().await.ok()? {
        return None;
    }
    if !has_all(&git, &[base, head]).await {
        let wanted = github.address.repository.full_name();
        let mut remotes = github::remotes(&git).await.into_iter();
        let remote = remotes.find(|remote| remote.repository.full_name().eq_ignore_ascii_case(&wanted))?;
        git.fetch(&remote.name, &[base, head]).await.ok()?;
    }
    let merge_base = git.merge_base(base, head).await.ok()??;
    Some((git, merge_base))
}

/// The commits without their history, in a repository of ours that has no files on disk.
async fn download(github: &PullClient, url: &str, commits: &[&CommitId], here: &Git) -> Result<Git> {
    let downloads = state_directory("commits").await?;
    let name = text::digest(commits.iter().map(|commit| commit.as_str()).collect::<String>());
    let git = Git::new(&path::join(&[&downloads, &name]), here.environment());
    fs::create_private_directory(&git.directory).await?;
    fs::touch(&git.directory).await?;
    remove_unused(&downloads).await;

    git.init().await?;
    if !has_all(&git, commits).await {
        let header =
            |token| format!("AUTHORIZATION: basic {}", BASE64_STANDARD.encode(format!("x-access-token:{token}")));
        let header = github.client.token().filter(|_| url.starts_with("http")).map(header);
        git.fetch_shallow(url, header.as_deref(), commits).await?;
    }
    Ok(git)
}

async fn remove_unused(downloads: &str) {
    for name in fs::list(downloads).await.unwrap_or_default() {
        let directory = path::join(&[downloads, &name]);
        if fs::link_metadata(&directory).await.is_ok_and(|found| time::now_ms() as f64 - found.modified_ms > KEEP_MS) {
            // It is tried again with the next download.
            let _ = fs::remove_tree(&directory).await;
        }
    }
}
