//! What earlier runs have posted.

use super::marks::EarlierPost;
use crate::Result;
use crate::pr::github::PullClient;

pub async fn posted(github: &PullClient, own_login: Option<&str>) -> Result<Vec<EarlierPost>> {
    let posts = github.trusted_posts(own_login).await?;
    Ok(posts.iter().filter_map(|post| EarlierPost::read(post.path.clone(), post.text())).collect())
}
