//! The one write that a review is.

use serde_json::json;

use super::Payload;
use crate::pr::github::{PostedReview, PullClient};
use crate::pr::pin::Pinned;
use crate::pr::state_directory;
use crate::sys::{fs, path, random, time};
use crate::{Error, ErrorKind, Result};

/// The pauses before each look for a review that GitHub may have stored in spite of its answer.
const LOOKUP_DELAYS_MS: [u64; 3] = [0, 1000, 3000];

/// A payload that has been validated and saved. These very bytes are what is sent.
pub struct SavedPayload {
    json: String,
    body: String,
    /// In the body, and in no other review.
    marker: String,
    file: String,
}

impl SavedPayload {
    /// `github` is asked nothing; it only takes its token out of the text.
    pub async fn new(mut payload: Payload, pinned: &Pinned, github: &PullClient) -> Result<Self> {
        let id = crate::util::text::hex(&random::bytes(8));
        let marker = format!("<!-- signoff-review: {id} -->");
        payload.body = format!("{}\n\n{marker}", github.client.scrub(&payload.body));
        payload.comments.iter_mut().for_each(|comment| comment.body = github.client.scrub(&comment.body));
        let json = serde_json::to_string(&payload)?;
        let file = path::join(&[&state_directory("payloads").await?, &format!("{id}.json")]);
        fs::write_private(&file, json.as_str())
            .await
            .map_err(|error| error.context(format!("Could not save {file}")))?;
        let validity = payload.validate(&pinned.head, &pinned.files);
        let saved = Self { json, body: payload.body, marker, file };
        validity.map_err(|error| saved.add_path_to(error)).map(|()| saved)
    }

    /// Adds to `error` where the payload is.
    pub fn add_path_to(&self, error: Error) -> Error {
        Error::new(format!("{error} The payload is kept in {}.", self.file))
    }

    /// For a payload that is no longer to be sent, by us or by hand.
    pub async fn discard(self) {
        let _ = fs::remove(&self.file).await;
    }

    /// Creates the review. It takes `self`, because GitHub cannot tell a second attempt from a second review.
    pub async fn submit(self, github: &PullClient) -> Result<SubmittedReview> {
        let review = match github.create_review(&self.json).await {
            Ok(review) => review,
            Err(error) => match self.find(github, error.is(ErrorKind::Refused)).await {
                Some(review) => review,
                None => return Err(self.add_path_to(error.context("The review was not posted"))),
            },
        };
        // It has been posted; a file left over does no harm.
        let _ = fs::remove(&self.file).await;
        Ok(SubmittedReview { review, body: self.body })
    }

    async fn find(&self, github: &PullClient, was_refused: bool) -> Option<PostedReview> {
        for &pause in &LOOKUP_DELAYS_MS[..if was_refused { 1 } else { LOOKUP_DELAYS_MS.len() }] {
            time::sleep(pause).await;
            let is_ours = |review: &PostedReview| !review.is_pending() && review.text().contains(&self.marker);
            if let Some(review) = github.reviews().await.unwrap_or_default().into_iter().find(is_ours) {
                return Some(review);
            }
        }
        None
    }
}

pub struct SubmittedReview {
    review: PostedReview,
    body: String,
}

impl SubmittedReview {
    pub fn url(&self) -> &str {
        &self.review.html_url
    }

    pub async fn link_to_run(&self, github: &PullClient, run_url: &str) -> Result<()> {
        let body = json!({ "body": format!("{}\n\n[Workflow run]({run_url})", self.body) });
        github.edit_review(self.review.id, &body.to_string()).await
    }
}
