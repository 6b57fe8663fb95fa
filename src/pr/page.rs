//! A pinned diff in the review page, with the findings as draft comments, and its button that posts.

use std::cell::Cell;
use std::rc::Rc;

use async_trait::async_trait;

use super::draft;
use super::finding::Reviewed;
use super::github::{HOW_TO_GIVE_A_TOKEN, PullClient};
use super::pin::Pinned;
use super::post::marks::{CurrentPosts, EarlierPost, FindingMarker};
use super::post::remark::{Remark, paragraphs};
use super::post::submit::SavedPayload;
use super::post::{Payload, body};
use crate::feature::Services;
use crate::host::Level;
use crate::model::SessionId;
use crate::pr::post::earlier;
use crate::review::{Outcome, Recipient, ReviewRegistry, Subject};
use crate::util::text;
use crate::{Error, ErrorKind, Result};

pub fn subject(pinned: &Pinned) -> Subject {
    let Pinned { repository, merge_base, head, name, .. } = pinned;
    // Any project may have a branch of that name.
    let name = if pinned.is_branch() { format!("{name} in {repository}") } else { name.clone() };
    Subject::Commits { directory: repository.clone(), old: merge_base.clone(), new: head.clone(), name }
}

pub fn title(pinned: &Pinned) -> String {
    match pinned.is_branch() {
        true => pinned.name.clone(),
        false => format!("{}: {}", pinned.name, text::shorten(&pinned.title.replace(char::is_control, " "), 80)),
    }
}

/// Refuses what can be known to fail, so that it costs neither a model nor the run's one attempt.
pub async fn expect_to_post(github: &PullClient) -> Result<()> {
    if github.client.token().is_none() {
        return Err(Error::new(format!("Posting needs a GitHub token. {HOW_TO_GIVE_A_TOKEN}")));
    }
    github.ensure_no_pending_review().await
}

/// One run's diff and findings, and where they can go.
pub struct PullReview {
    pub services: Rc<Services>,
    pub session: SessionId,
    pub pinned: Rc<Pinned>,
    /// `None` for a branch with no pull request.
    pub github: Option<PullClient>,
    /// `None` where no agent has looked.
    pub reviewed: Option<Reviewed>,
    /// What had been posted when the agents began.
    pub posted: Vec<EarlierPost>,
    pub has_tried_to_post: Cell<bool>,
}

impl PullReview {
    /// Returns once the comments have been sent, posted or put aside.
    pub async fn open(
        self: Rc<Self>,
        reviews: &ReviewRegistry,
        own_title: Option<String>,
        mut notes: Vec<String>,
    ) -> Result<()> {
        let mut request = reviews.request(&self.session, subject(&self.pinned)).await?;
        request.title = own_title.or_else(|| Some(title(&self.pinned)));
        request.post_label = self.github.as_ref().map(|_| "Post to GitHub".into());
        if let Some(reviewed) = &self.reviewed {
            request.comments =
                reviewed.findings.iter().map(|finding| draft::comment(finding, &self.pinned.files)).collect();
            notes.push(format!("{} {}", body::summary(&self.pinned.head, reviewed), body::cost(reviewed)));
            notes.extend(
                reviewed.gaps.iter().map(|gap| format!("Not reviewed. {}", body::describe(gap, 600, str::to_owned))),
            );
            notes.extend(reviewed.notes.iter().cloned());
        }
        request.notes.extend(notes);
        let agent = reviews.agent(&self.session);
        match reviews.show(request, Rc::new(AgentOrGitHub { review: self, agent })).await {
            Err(error) if error.is(ErrorKind::Replaced) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Where to post, unless that has been tried.
    fn destination(&self) -> Result<&PullClient> {
        let github = self.github.as_ref().ok_or_else(|| Error::new("This branch has no pull request to post to."))?;
        if self.has_tried_to_post.get() {
            return Err(Error::new(format!(
                "This review has been sent to GitHub once, and a second try could post it twice. Look at {}; \
                 if it is not there, dismiss this page and open the pull request with /signoff-review: the draft is kept.",
                github.address
            )));
        }
        Ok(github)
    }

    pub async fn latest(&self) -> Result<CurrentPosts> {
        let github = self.destination()?;
        Ok(CurrentPosts::new(earlier::posted(github, github.client.login().await.as_deref()).await?, &self.posted))
    }

    /// Posts those of the page's remarks that are not there yet, and returns what to say on the page.
    async fn post_remarks(&self, remarks: Vec<Remark>) -> Result<Vec<String>> {
        let (Pinned { head, files, .. }, reviewed) = (&*self.pinned, self.reviewed.as_ref());
        let findings = reviewed.iter().flat_map(|reviewed| &reviewed.findings);
        let found: Vec<FindingMarker> = findings.map(|finding| FindingMarker::of(finding, files)).collect();
        let (fresh, repeats) = self.latest().await?.partition_unposted(remarks, |remark| remark.mark.as_ref(), &found);
        if fresh.is_empty() {
            return Err(Error::new("Nothing was posted, as each of these findings is on the pull request already."));
        }
        let mut notes = vec![self.post(Payload::of_comments(head, files, fresh, reviewed)).await?];
        if !repeats.is_empty() {
            let note = format!("Left out {} that had been posted already.", text::count(repeats.len(), "finding"));
            // In full, as the person may have reworded them.
            let texts = repeats.into_iter().map(|remark| Remark { mark: None, ..remark }.in_full());
            let notice = paragraphs([note.clone()].into_iter().chain(texts));
            self.services.host.notice(&self.session, Level::Info, &notice).await;
            notes.push(note);
        }
        Ok(notes)
    }

    /// Posts `payload`, tells the session, and returns the sentence that it was told.
    pub async fn post(&self, payload: Payload) -> Result<String> {
        let github = self.destination()?;
        let saved = SavedPayload::new(payload, &self.pinned, github).await?;
        futures::try_join!(expect_to_post(github), github.expect_head(&self.pinned.head))
            .map_err(|error| saved.add_path_to(error))?;
        self.has_tried_to_post.set(true);
        let told = format!("Posted the review: {}", saved.submit(github).await?.url());
        self.services.host.notice(&self.session, Level::Success, &told).await;
        Ok(told)
    }
}

struct AgentOrGitHub {
    review: Rc<PullReview>,
    agent: Rc<dyn Recipient>,
}

#[async_trait(?Send)]
impl Recipient for AgentOrGitHub {
    async fn deliver(&self, outcome: &Outcome) -> Result<Vec<String>> {
        if !outcome.post {
            return self.agent.deliver(outcome).await;
        }
        if outcome.comments.is_empty() {
            return Err(Error::new("There is no comment to post."));
        }
        let files = &self.review.pinned.files;
        self.review.post_remarks(outcome.comments.iter().map(|comment| draft::remark(comment, files)).collect()).await
    }
}
