//! Map, discover, merge, validate. The order and the bookkeeping are code; the agents only judge.

use std::cell::Cell;
use std::rc::Rc;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::answers::{Candidates, Groups, Plan, Validation, ValidationOutcome};
use super::manifest::{DISCOVER, MERGE, PLAN, VALIDATE};
use super::packets::{self, DiffChunk, Packet};
use super::pool::{AgentPool, Assignment};
use super::prompts::PromptContext;
use super::rules;
use crate::model::{Model, SessionId};
use crate::options::PrOptions;
use crate::pr::finding::{self, Finding, Gap, Reviewed};
use crate::pr::pin::Pinned;
use crate::pr::post::marks::{self, EarlierPost};
use crate::pr::scope::Scope;
use crate::util::text::count;
use crate::{Error, ErrorKind, Result};

/// Each validation is a session, so this bounds what a flood of candidates can cost. The worst go first.
const MAX_VALIDATIONS: usize = 50;

/// All that the agents' part needs. In CI it is handed to another process, which gets no token.
#[derive(Serialize, Deserialize)]
pub struct ReviewJob {
    pub pinned: Rc<Pinned>,
    pub scope: Scope,
    pub posted: Vec<EarlierPost>,
    pub model: Option<Model>,
    pub options: PrOptions,
}

#[async_trait(?Send)]
pub trait ProgressReporter {
    /// A few of these in a review.
    async fn stage(&self, text: &str);
    /// One for each agent that has finished.
    async fn step(&self, text: &str);
}

struct Flow<'a> {
    pool: &'a AgentPool,
    job: &'a ReviewJob,
    progress: &'a dyn ProgressReporter,
    assignment: Assignment,
    prompts: PromptContext,
    chunks: Vec<DiffChunk>,
}

/// The agents' sessions are children of `parent`. It is an error if no part of the diff could be reviewed.
pub async fn review(
    pool: &AgentPool,
    job: &ReviewJob,
    parent: &SessionId,
    progress: &dyn ProgressReporter,
) -> Result<Reviewed> {
    let files = &job.pinned.files;
    let mut reviewed = Reviewed { gaps: packets::unreadable(files), ..Reviewed::default() };
    reviewed.gaps.extend(job.pinned.unlisted.clone());
    let chunks = packets::all_chunks(files).await;
    if chunks.is_empty() {
        reviewed.notes.push("The diff has no text to review, so no agent was asked.".into());
        return Ok(reviewed);
    }
    let assignment = Assignment {
        pinned: job.pinned.clone(),
        parent: parent.clone(),
        models: pool.models(job.model.clone()).await?,
        timeout_seconds: job.options.timeout_seconds.get(),
        spent: Cell::default(),
    };
    let prompts = PromptContext::new(&job.pinned, &rules::read(&job.pinned, &mut reviewed.notes).await?);
    let flow = Flow { pool, job, progress, assignment, prompts, chunks };

    let plan = flow.plan(&mut reviewed).await?;
    let candidates = flow.discover(&plan, &mut reviewed).await?;
    let mut candidates = flow.merge(candidates, &mut reviewed).await;
    let merged = candidates.len();
    marks::drop_repeats(&mut candidates, &job.posted, files);
    reviewed.repeated = merged - candidates.len();
    flow.validate(candidates, &mut reviewed).await;
    reviewed.findings.sort_by_key(|finding| (finding.status, finding.severity));
    Ok(Reviewed { usage: flow.assignment.spent.get(), ..reviewed })
}

impl Flow<'_> {
    async fn plan(&self, reviewed: &mut Reviewed) -> Result<Plan> {
        let (scope, files) = (&self.job.scope, &self.job.pinned.files);
        let request = self.prompts.plan(scope, files, &self.chunks);
        match self.pool.ask(&self.assignment, PLAN, "plan", request, |plan: Plan| plan.checked(scope, files)).await {
            Err(error) if error.is(ErrorKind::InvalidAnswer) => {
                reviewed.notes.push(format!("The standard tasks were used, as the planner gave {error}."));
                Ok(Plan::standard(scope))
            }
            result => result.map_err(|error| error.context("The review could not be planned")),
        }
    }

    async fn discover(&self, plan: &Plan, reviewed: &mut Reviewed) -> Result<Vec<Finding>> {
        let (packets, left_out) = packets::assign(&plan.tasks, &self.chunks);
        let has_packet = |name: &&String| packets.iter().any(|packet| packet.task.name == **name);
        reviewed.tasks = plan.tasks.iter().map(|task| &task.name).filter(has_packet).cloned().collect();
        reviewed.gaps.extend(left_out);
        self.progress.stage(&format!("Looking at: {}.", reviewed.tasks.join(", "))).await;

        let ask = async |packet: &Packet| {
            let check = |answer: Candidates| answer.checked(&self.job.pinned.files);
            self.pool.ask(&self.assignment, DISCOVER, &packet.name, self.prompts.discover(plan, packet), check).await
        };
        let answers = self.in_parallel("Tasks", packets.iter().map(&ask)).await;
        if let (Some(Err(error)), true) = (answers.first(), answers.iter().all(Result::is_err)) {
            return Err(Error::new(format!(
                "Nothing was reviewed, as every task failed. {}: {error}",
                packets[0].name
            )));
        }
        let mut candidates = Vec::new();
        for (packet, answer) in packets.iter().zip(answers) {
            match answer {
                Ok(found) => candidates.extend(found.into_iter().filter(|it| self.job.scope.allows(it.lens))),
                Err(error) => {
                    reviewed.unanswered += 1;
                    reviewed
                        .gaps
                        .push(Gap { reason: format!("Task {} ({error})", packet.name), paths: packet.paths() });
                }
            }
        }
        Ok(candidates)
    }

    async fn merge(&self, candidates: Vec<Finding>, reviewed: &mut Reviewed) -> Vec<Finding> {
        let obvious = finding::same_causes(&candidates);
        let mut candidates = finding::merge(candidates, &obvious);
        candidates.sort_by_key(|candidate| candidate.severity);
        if candidates.len() < 2 {
            return candidates;
        }
        let check = |groups: Groups| groups.checked(candidates.len());
        match self.pool.ask(&self.assignment, MERGE, "merge", self.prompts.merge(&candidates), check).await {
            Ok(groups) => finding::merge(candidates, &groups),
            Err(error) => {
                reviewed.notes.push(format!("Some findings may have one cause, as merging failed ({error})."));
                candidates
            }
        }
    }

    async fn validate(&self, mut candidates: Vec<Finding>, reviewed: &mut Reviewed) {
        if candidates.is_empty() {
            return;
        }
        let mut unvalidated = candidates.split_off(candidates.len().min(MAX_VALIDATIONS));
        if !unvalidated.is_empty() {
            reviewed.notes.push(format!("Only the {MAX_VALIDATIONS} most severe candidates were validated."));
        }
        self.progress.stage(&format!("Validating {}.", count(candidates.len(), "candidate"))).await;
        let ask = async |candidate: &Finding| {
            let on_its_file = |posted: &&EarlierPost| posted.path.as_ref() == Some(&candidate.place.path);
            let earlier: Vec<&EarlierPost> = self.job.posted.iter().filter(on_its_file).collect();
            let request = self.prompts.validate(candidate, &self.chunks, &earlier);
            let check = |verdict: Validation| verdict.checked(candidate, !earlier.is_empty());
            self.pool.ask(&self.assignment, VALIDATE, &format!("validate {}", candidate.place), request, check).await
        };
        let verdicts = self.in_parallel("Validations", candidates.iter().map(&ask)).await;
        for (mut candidate, verdict) in candidates.into_iter().zip(verdicts) {
            match verdict {
                Ok(ValidationOutcome::Kept(finding)) => reviewed.findings.push(finding),
                Ok(ValidationOutcome::Rejected) => reviewed.rejected += 1,
                Ok(ValidationOutcome::Repeated) => reviewed.repeated += 1,
                Err(error) => {
                    reviewed.unanswered += 1;
                    candidate.body += &format!("\n\nIts validation failed: {error}.");
                    unvalidated.push(candidate);
                }
            }
        }
        reviewed.findings.extend(unvalidated.into_iter().map(|finding| Finding { suggestion: None, ..finding }));
    }

    /// The results in the order of `work`, of which no more than `maxWorkers` run at once.
    async fn in_parallel<T>(&self, what: &str, work: impl ExactSizeIterator<Item = impl Future<Output = T>>) -> Vec<T> {
        let (total, done) = (work.len(), &Cell::new(0));
        let numbered = work.enumerate().map(|(index, work)| async move {
            let result = work.await;
            done.set(done.get() + 1);
            self.progress.step(&format!("{what}: {} of {total} done.", done.get())).await;
            (index, result)
        });
        let workers = self.job.options.max_workers.get() as usize;
        let mut results: Vec<_> = stream::iter(numbered).buffer_unordered(workers).collect().await;
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
