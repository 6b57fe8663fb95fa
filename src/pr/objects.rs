//! Gets a pull request's commits, without changing a branch, a ref or a file of the user's.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::github::{self, Pull, PullClient};
use super::state_directory;
use crate::sys::process::Command;
use crate::sys::{env, fs, path, time};
use crate::util::{secrets, text};
use crate::vcs::Git;
use crate::{Error, Result};

const FETCH_TIMEOUT_MS: u64 = 600_000;
/// A download that has not been used for this long is removed.
const KEEP_MS: f64 = 7.0 * 24.0 * 3_600_000.0;

/// A repository that has the base, the head and their merge base, and that merge base.
pub async fn obtain(github: &PullClient, pull: &Pull, directory: &str) -> Result<(Git, String)> {
    let (base, head) = (commit_id(&pull.base.sha)?, commit_id(&pull.head.sha)?);
    if let Some(found) = in_clone(github, directory, base, head).await {
        return Ok(found);
    }
    let merge_base = github.merge_base(base, head).await?;
    let git = download(github, &pull.base.repo.clone_url, &[base, head, commit_id(&merge_base)?]).await;
    Ok((git.map_err(|error| error.context(format!("Could not fetch the commits of {}", github.address)))?, merge_base))
}

/// These go on git's command line.
fn commit_id(id: &str) -> Result<&str> {
    let is_id = id.len() >= 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_id.then_some(id).ok_or_else(|| Error::new("GitHub gave a commit id that is not one."))
}

async fn has_all(git: &Git, commits: &[&str]) -> bool {
    futures::future::join_all(commits.iter().map(|id| git.commit(id))).await.iter().all(|id| matches!(id, Ok(Some(_))))
}

/// A full clone needs only the few objects that it lacks.
async fn in_clone(github: &PullClient, directory: &str, base: &str, head: &str) -> Option<(Git, String)> {
    let git = Git::at_root(directory).await.ok()?;
    // A shallow one can give a wrong merge base.
    git.line(&["rev-parse", "--is-shallow-repository"]).await.ok().filter(|answer| answer == "false")?;
    if !has_all(&git, &[base, head]).await {
        let wanted = github.address.repository.full_name();
        let mut remotes = github::remotes(&git).await.into_iter();
        let remote = remotes.find(|remote| remote.repository.full_name().eq_ignore_ascii_case(&wanted))?;
        run(fetch(&git).args(["--", &remote.name, base, head])).await.ok()?;
    }
    let merge_base = git.line(&["merge-base", base, head]).await.ok()?;
    Some((git, merge_base))
}

/// The commits without their history, in a repository of ours that has no files on disk.
async fn download(github: &PullClient, url: &str, commits: &[&str]) -> Result<Git> {
    let downloads = state_directory("commits").await?;
    let git = Git::new(&path::join(&[&downloads, &text::digest(commits.concat())]));
    fs::create_private_directory(&git.directory).await?;
    fs::touch(&git.directory).await?;
    remove_unused(&downloads).await;
    git.run(&["init", "--quiet", "--template="], None).await?;
    if has_all(&git, commits).await {
        return Ok(git);
    }
    // A fetch that was killed leaves its lock.
    fs::remove(&path::join(&[&git.directory, ".git", "shallow.lock"])).await?;
    let mut command = fetch(&git).args(["--depth=1", "--", url]).args(commits.iter().copied());
    if let Some(token) = github.client.token().filter(|_| url.starts_with("http")) {
        // In the environment, the token is on no command line and in no file.
        let index: u32 = env::var("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        command = command
            .env("GIT_CONFIG_COUNT", &index.saturating_add(1).to_string())
            .env(&format!("GIT_CONFIG_KEY_{index}"), &format!("http.{url}.extraheader"))
            .env(&format!("GIT_CONFIG_VALUE_{index}"), &format!("AUTHORIZATION: basic {credentials}"));
    }
    run(command).await.map(|()| git)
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

fn fetch(git: &Git) -> Command {
    let flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
    // In a group of its own it has no terminal, so ssh cannot draw a prompt over OpenCode.
    git.command(&["fetch"]).args(flags).own_group()
}

async fn run(fetch: Command) -> Result<()> {
    let output = time::timeout(FETCH_TIMEOUT_MS, fetch.output(None, 1 << 20)).await;
    let output = output.ok_or_else(|| Error::new("git fetch did not finish in ten minutes."))??;
    if output.exit.succeeded() { Ok(()) } else { Err(Error::new(secrets::mask(output.stderr.trim()))) }
}
