//! The recorder's jobs. Those that pile up are joined, so that catching up costs a write for each session and not
//! for each event.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;

use futures::channel::oneshot;
use futures::{FutureExt, Stream, StreamExt};

use super::activity::Observed;
use crate::model::{LedgerEntry, SessionId};
use crate::util::concurrent::within;

/// Joining more would hold the thread.
const BATCH: usize = 1000;

pub struct RecorderJob {
    pub session: SessionId,
    pub task: RecorderTask,
}

pub enum RecorderTask {
    /// A turn has started, or the session is new: ask the host whose it is.
    LookUp,
    Record(Observed),
    Enter(LedgerEntry),
    /// The session has been deleted.
    Forget,
    /// Dropped once all earlier jobs are done.
    Settle(oneshot::Sender<()>),
}

/// The next job, those that follow until one cannot wait or `deadline`, counted from the first, ends, and those
/// that are queued by then.
pub async fn gather<F: Future<Output = ()>>(
    jobs: &mut (impl Stream<Item = RecorderJob> + Unpin),
    deadline: impl FnOnce() -> F,
) -> Option<Vec<RecorderJob>> {
    let can_wait = |job: &RecorderJob| matches!(&job.task, RecorderTask::Record(observed) if !observed.ends_turn);
    let mut batch = vec![jobs.next().await?];
    let mut deadline = pin!(deadline());
    while batch.len() < BATCH
        && batch.last().is_some_and(can_wait)
        && let Some(Some(job)) = within(&mut deadline, jobs.next()).await
    {
        batch.push(job);
    }
    let room = BATCH - batch.len();
    batch.extend(std::iter::from_fn(|| jobs.next().now_or_never()?).take(room));
    Some(batch)
}

/// Moves a session's facts into its next job of facts, and drops jobs that another makes needless. Sessions end
/// their last turns in the same order as before, and nothing moves past a job that someone waits for.
pub fn merge(jobs: Vec<RecorderJob>) -> Vec<RecorderJob> {
    let mut merged: Vec<Option<RecorderJob>> = Vec::new();
    let (mut records, mut started) = (BTreeMap::new(), BTreeSet::new());
    for RecorderJob { session, mut task } in jobs {
        match &mut task {
            RecorderTask::LookUp if !started.insert(session.clone()) => continue,
            RecorderTask::LookUp => {}
            RecorderTask::Record(later) => {
                let places: &mut Vec<usize> = records.entry(session.clone()).or_default();
                while let Some(mut earlier) = places.last().and_then(|&at| take_joinable(&mut merged[at], later)) {
                    earlier.facts.append(&mut later.facts);
                    later.facts = earlier.facts;
                    places.pop();
                }
                places.push(merged.len());
            }
            _ => (records, started) = Default::default(),
        }
        merged.push(Some(RecorderJob { session, task }));
    }
    merged.into_iter().flatten().collect()
}

/// A turn's end is left out only for a later turn's.
fn take_joinable(job: &mut Option<RecorderJob>, later: &Observed) -> Option<Observed> {
    let joins = |earlier: &Observed| !earlier.needs_recall && (later.ends_turn || !earlier.ends_turn);
    match job.take_if(|job| matches!(&job.task, RecorderTask::Record(earlier) if joins(earlier)))?.task {
        RecorderTask::Record(earlier) => Some(earlier),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::mpsc;
    use futures::future;

    use super::*;
    use crate::model::Fact;

    /// `a1` is a fact of session `a`, and `a1.` one that ends its turn. `a>` starts a turn, and
    /// `a?` is waited for.
    fn job(word: &str) -> RecorderJob {
        let task = match word.split_at(1).1 {
            ">" => RecorderTask::LookUp,

            "?" => RecorderTask::Settle(oneshot::channel().0),
            fact => {
                let facts = vec![Fact::Edited(fact.trim_end_matches('.').into())];
                RecorderTask::Record(Observed { facts, needs_recall: false, ends_turn: fact.ends_with('.') })
            }
        };
        RecorderJob { session: word[..1].into(), task }
    }

    fn merged(words: &str) -> String {
        let word = |RecorderJob { session, task }| match task {
            RecorderTask::LookUp => session.to_string() + ">",

            RecorderTask::Record(Observed { facts, ends_turn, .. }) => {
                let files = facts.into_iter().map(|fact| if let Fact::Edited(file) = fact { file } else { panic!() });
                session.to_string() + &files.collect::<String>() + if ends_turn { "." } else { "" }
            }
            _ => session.to_string() + "?",
        };
        merge(words.split(' ').map(job).collect()).into_iter().map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_backlog_costs_a_write_for_each_session() {
        assert_eq!(merged("a> a1 b> b1 a2. b2 a> a3 b3. a4. a> a5 a6"), "a> b> b123. a1234. a56");
    }

    #[test]
    fn nothing_moves_past_a_job_that_is_waited_for() {
        assert_eq!(merged("a> a1. b? a> a2."), "a> a1. b? a> a2.");
    }

    #[test]
    fn facts_wait_for_each_other_but_the_end_of_a_turn_does_not() {
        let (sender, mut jobs) = mpsc::unbounded();
        let send = |word| sender.unbounded_send(job(word)).unwrap();
        let size = |batch: Option<Option<Vec<RecorderJob>>>| batch.flatten().map(|batch| batch.len());
        let mut gathering = gather(&mut jobs, future::pending).boxed_local();
        send("a1");
        assert_eq!(size((&mut gathering).now_or_never()), None);
        ["a2", "a3.", "a4"].into_iter().for_each(send);
        assert_eq!(size(gathering.now_or_never()), Some(4));
        send("a5");
        assert_eq!(size(gather(&mut jobs, || future::ready(())).now_or_never()), Some(1));
    }
}
