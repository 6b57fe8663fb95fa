//! What earlier runs have posted.

use super::marks::Posted;
use crate::Result;
use crate::pr::github::PullClient;

pub async fn posted(github: &PullClient, own_login: Option<&str>) -> Result<Vec<Posted>> {
    let posts = github.trusted_posts(own_login).await?;
    Ok(posts.iter().filter_map(|post| Posted::read(post.path.clone(), post.text())).collect())
}
