//! `/review-pr` and `/signoff-review PR-URL`, in the user's OpenCode.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use async_trait::async_trait;
use futures::future::{AbortHandle, abortable};

use super::agents::{self, AgentPool, ProgressReporter, ReviewJob};
use super::arguments::{ReviewArguments, Slash, Target};
use super::github::{self, HOW_TO_GIVE_A_TOKEN, PullAddress, PullClient};
use super::page::{self, PullReview};
use super::pin::Pinned;
use super::post::{Payload, body};
use super::{branch, ci, state_directory};
use crate::feature::{Feature, Services};
use crate::host::{CommandCall, Effect, Host, Level, ModelRequest, PermissionRequest, ToolCall};
use crate::model::{Model, SessionId};
use crate::pr::post::earlier;
use crate::review::arguments::{self, DIFF_FLAGS};
use crate::review::{ReviewRegistry, targets};
use crate::session::SessionEvent;
use crate::sys::task::Tasks;
use crate::vcs::Git;
use crate::{Error, ErrorKind, Result};

/// For a report that is shown in the transcript.
const REPORT_BYTES: usize = 12_000;

pub struct PullRequests {
    services: Rc<Services>,
    reviews: Rc<ReviewRegistry>,
    pool: Rc<AgentPool>,
    /// The reviews whose agents are at work, by the user's session.
    running: RefCell<BTreeMap<SessionId, AbortHandle>>,
    ci_job: Tasks,
}

struct Transcript<'a> {
    host: &'a dyn Host,
    session: &'a SessionId,
}

#[async_trait(?Send)]
impl ProgressReporter for Transcript<'_> {
    async fn stage(&self, text: &str) {
        self.host.notice(self.session, Level::Info, text).await;
    }

    async fn step(&self, text: &str) {
        self.host.toast(self.session, Level::Info, text).await;
    }
}

/// Takes a review off the list, however it ends.
struct RunningReview<'a>(&'a PullRequests, &'a SessionId);

impl Drop for RunningReview<'_> {
    fn drop(&mut self) {
        self.0.running.borrow_mut().remove(self.1);
    }
}

impl PullRequests {
    pub fn new(services: Rc<Services>, reviews: Rc<ReviewRegistry>) -> Self {
        let pool = Rc::new(AgentPool::new(services.clone()));
        Self { services, reviews, pool, running: RefCell::default(), ci_job: Tasks::default() }
    }

    fn cancel(&self, session: &SessionId) -> Option<()> {
        self.running.borrow().get(session).map(AbortHandle::abort)
    }

    async fn review_pr(&self, call: &CommandCall) -> Result<()> {
        let (host, session) = (&self.services.host, &call.session);
        if let Some(job) = ci::job::requested_work(&self.pool, call) {
            self.ci_job.spawn(job);
            return Ok(());
        }
        let Slash::Review(arguments) = Slash::read(&call.arguments)? else {
            return self.cancel(session).ok_or_else(|| Error::new("No review is running in this session."));
        };
        if self.running.borrow().contains_key(session) {
            return Err(Error::new("A review is running in this session. /review-pr cancel stops it."));
        }
        let mut notes = Vec::new();
        let examined = {
            let (work, handle) = abortable(self.examine(session, &arguments, &mut notes));
            self.running.borrow_mut().insert(session.clone(), handle);
            let _running = RunningReview(self, session);
            work.await
        };
        let Ok(result) = examined else {
            host.notice(session, Level::Info, "The review was cancelled. Nothing was posted.").await;
            return Ok(());
        };
        let result = async { self.hand_over(Rc::new(result?), arguments.post, notes).await }.await;
        // The error itself is only a toast, and minutes may have passed.
        if let Some(error) = result.as_ref().err().filter(|error| !error.is(ErrorKind::Usage)) {
            host.notice(session, Level::Error, &format!("/review-pr failed. {error}")).await;
        }
        result
    }

    /// All that can be cancelled: up to the findings.
    async fn examine(
        &self,
        session: &SessionId,
        arguments: &ReviewArguments,
        notes: &mut Vec<String>,
    ) -> Result<PullReview> {
        state_directory("payloads").await?;
        let progress = Transcript { host: &*self.services.host, session };
        let (pinned, github) = pin(arguments, &self.git_of(session).await?, notes).await?;
        let mut posted = Vec::new();
        if let Some(github) = &github {
            match page::expect_to_post(github).await {
                Err(error) if arguments.post => return Err(error),
                Err(error) => notes.push(error.to_string()),
                Ok(()) => {}
            }
            posted = earlier::posted(github, github.client.login().await.as_deref()).await?;
        }
        let start = format!("Reviewing {}. /review-pr cancel stops it.", pinned.describe());
        progress.stage(&[&[start], &notes[..]].concat().join("\n")).await;
        let job = ReviewJob {
            pinned: Rc::new(pinned),
            scope: arguments.selection.scope.clone(),
            posted,
            model: self.model_of(session).await?,
            options: self.services.options.pr.clone().unwrap_or_default(),
        };
        let reviewed = agents::review(&self.pool, &job, session, &progress).await?;
        Ok(PullReview { reviewed: Some(reviewed), posted: job.posted, ..self.review(session, job.pinned, github) })
    }

    async fn hand_over(&self, review: Rc<PullReview>, post: bool, notes: Vec<String>) -> Result<()> {
        let PullReview { pinned, session, reviewed: Some(reviewed), .. } = &*review else { return Ok(()) };
        let tell = async |text: String| {
            let level = if reviewed.unanswered > 0 { Level::Warning } else { Level::Info };
            self.services.host.notice(session, level, &text).await;
        };
        let mut reviewed = reviewed.clone();
        let mut looked = Ok(false);
        if post && !reviewed.findings.is_empty() {
            looked = review.latest().await.map(|latest| latest.drop_findings(&mut reviewed, &pinned.files));
        }
        let report = || body::report(&pinned.head, &reviewed, &pinned.files, REPORT_BYTES);
        let summary = body::summary(&pinned.head, &reviewed);
        let result = if let Err(error) = looked {
            Err(error.context("The review was not posted"))
        } else if post {
            let Some(payload) = Payload::of_findings(&pinned.head, &pinned.files, &reviewed) else {
                tell(format!("Nothing was posted, as there is no new finding to put on a line.\n\n{}", report())).await;
                return Ok(());
            };
            tell(summary).await;
            review.post(payload).await.map(drop)
        } else if reviewed.findings.is_empty() || self.services.options.review.is_none() {
            tell(report()).await;
            Ok(())
        } else {
            tell(summary).await;
            review.clone().open(&self.reviews, None, notes).await
        };
        if result.is_err() {
            // The findings have been paid for.
            tell(report()).await;
        }
        result
    }

    async fn open_diff(&self, session: &SessionId, words: Vec<String>) -> Result<()> {
        let arguments = arguments::parse(words, DIFF_FLAGS)?;
        let (url, notes) = targets::pull_request(&arguments)?;
        let git = self.git_of(session).await?;
        let mut github = PullClient::for_user(PullAddress::parse(url)?, git.environment()).await?;
        let pinned = Pinned::pull(&mut github, &git).await?;
        Rc::new(self.review(session, Rc::new(pinned), Some(github))).open(&self.reviews, arguments.title, notes).await
    }

    fn review(&self, session: &SessionId, pinned: Rc<Pinned>, github: Option<PullClient>) -> PullReview {
        let (services, session) = (self.services.clone(), session.clone());
        PullReview {
            services,
            session,
            pinned,
            github,
            reviewed: None,
            posted: Vec::new(),
            has_tried_to_post: Cell::new(false),
        }
    }

    /// In the session's directory, with the environment of its terminal: its `PATH`, SSH agent and GitHub token.
    async fn git_of(&self, session: &SessionId) -> Result<Git> {
        let directory = self.services.host.session(session).await?.directory;
        Ok(Git::new(&directory, &self.services.tracker.environment(session).await))
    }

    /// The model that the user is working with.
    async fn model_of(&self, session: &SessionId) -> Result<Option<Model>> {
        let host = &self.services.host;
        match host.session(session).await?.model {
            Some(model) => Ok(Some(model)),
            None => Ok(host.messages(session).await?.into_iter().rev().find_map(|message| message.model)),
        }
    }
}

/// The pull request that `arguments` names, else the branch's, else the branch itself.
async fn pin(arguments: &ReviewArguments, git: &Git, notes: &mut Vec<String>) -> Result<(Pinned, Option<PullClient>)> {
    let address = match arguments.selection.target.clone() {
        Some(Target::Url(address)) => address,
        Some(Target::Number(number)) => PullAddress { repository: github::repository_at(git).await?, number },
        None => return pin_branch(arguments, &Git::at_root(&git.directory, git.environment()).await?, notes).await,
    };
    let mut github = PullClient::for_user(address, git.environment()).await?;
    Ok((Pinned::pull(&mut github, git).await?, Some(github)))
}

async fn pin_branch(
    arguments: &ReviewArguments,
    git: &Git,
    notes: &mut Vec<String>,
) -> Result<(Pinned, Option<PullClient>)> {
    let found = if arguments.base.is_some() { Ok(None) } else { branch::pull_request(git).await };
    let mut github = match found {
        Err(error) if !arguments.post => {
            notes.push(format!("The branch's pull request could not be looked up. {error}"));
            None
        }
        found => found?,
    };
    let pinned = match &mut github {
        Some(github) => Pinned::pull(github, git).await?,
        None if arguments.post => {
            return Err(Error::usage(format!(
                "No pull request was found for this branch, so there is nowhere to post. Name one, or check the token. \
                 {HOW_TO_GIVE_A_TOKEN}"
            )));
        }
        None => Pinned::branch(git, arguments.base.clone()).await?,
    };
    if pinned.files.is_empty() {
        return Err(Error::usage(format!(
            "There is nothing to review in {}. Only commits count; --base REF names another base.",
            pinned.name
        )));
    }
    let status = git.status().await?;
    if status.head.as_ref() != Some(&pinned.head) {
        notes.push("Your checkout is not at the pull request's head. What is on GitHub is what is reviewed.".into());
    } else if status.entries.iter().any(|entry| !entry.is_untracked()) {
        notes.push("Changes that are not committed are not reviewed.".into());
    }
    Ok((pinned, github))
}

#[async_trait(?Send)]
impl Feature for PullRequests {
    async fn command(&self, call: &CommandCall) -> Option<Result<()>> {
        match call.name.as_str() {
            "review-pr" => Some(self.review_pr(call).await),
            "signoff-review" => {
                let words = arguments::split(&call.arguments);
                words.iter().find(|word| arguments::is_pull_request(word))?;
                Some(self.open_diff(&call.session, words).await)
            }
            _ => None,
        }
    }

    async fn tool(&self, call: &ToolCall) -> Option<Result<String>> {
        if agents::manifest::is_review_tool(&call.name) { Some(self.pool.tool(call).await) } else { None }
    }

    fn session_event(&self, session: &SessionId, event: &SessionEvent) {
        if matches!(event, SessionEvent::Deleted) {
            self.cancel(session);
        }
        self.pool.session_event(session, event);
    }

    async fn request(&self, request: &mut ModelRequest) {
        if self.services.options.pr.is_some() {
            self.pool.request(request).await;
        }
    }

    fn refuse_tool(&self, call: &ToolCall) -> Option<String> {
        self.services.options.pr.as_ref().and_then(|_| self.pool.refuse_tool(call))
    }

    fn permission(&self, request: &PermissionRequest) -> Option<Effect> {
        self.services.options.pr.as_ref().and_then(|_| self.pool.permission(request))
    }

    async fn shutdown(&self) {
        self.running.borrow().values().for_each(AbortHandle::abort);
        self.ci_job.cancel_all();
        self.pool.shutdown().await;
    }
}
