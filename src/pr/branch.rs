//! The pull request of the branch that is checked out.

use super::github::{self, GitHubClient, PullAddress, PullClient};
use crate::Result;
use crate::vcs::Git;

/// `None`, with nothing asked of GitHub, where there is no branch, no GitHub remote or no token.
pub async fn pull_request(git: &Git) -> Result<Option<PullClient>> {
    let Ok(Some(branch)) = git.branch().await else { return Ok(None) };
    let remotes = github::remotes(git).await;
    let Some(repository) = remotes.first().map(|remote| remote.repository.clone()) else { return Ok(None) };
    let Some(client) =
        GitHubClient::for_user(&repository, git.environment()).await.ok().filter(|client| client.token().is_some())
    else {
        return Ok(None);
    };
    let setting = |key| git.branch_setting(&branch, key);
    let (upstream, pushed_to, tracked) = futures::join!(setting("merge"), setting("pushRemote"), setting("remote"));

    // `gh pr checkout` records a fork's pull request this way.
    let recorded = upstream.and_then(|name| name.strip_prefix("refs/pull/")?.strip_suffix("/head")?.parse().ok());
    let mut number = recorded;
    // A branch made from `upstream/main` tracks that remote, and is still pushed to the fork.
    let mut owners: Vec<&str> = Vec::new();
    for name in [pushed_to, tracked, Some("origin".into()), Some(remotes[0].name.clone())].into_iter().flatten() {
        let Some(remote) = remotes.iter().find(|remote| remote.name == name) else { continue };
        let owner = remote.repository.owner.as_str();
        if number.is_none() && !owners.contains(&owner) {
            owners.push(owner);
            number = client.pull_of_branch(&repository, owner, &branch).await?;
        }
    }
    Ok(number.map(|number| PullClient { client, address: PullAddress { repository, number } }))
}
