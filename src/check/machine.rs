//! The rules of one session's loop: when the check runs, and when a failure goes back to the agent. No I/O.

use crate::model::SnapshotId;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_retries: u32,
    /// 0 is off.
    pub stall_limit: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopInput {
    /// A message from the user, typed or from a review.
    UserMessage,
    TurnStarted,
    /// The agent edits a file or runs a command.
    Work,
    TurnFinished {
        has_background_work: bool,
    },
    Interrupted {
        was_answering_question: bool,
    },
    /// The user wants a run now, and only its result.
    RunNow,
    /// The check was replaced or turned off.
    Reset,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Kill the current run, and drop its result.
    Cancel,
    Start(Run),
    /// A run is due, but has to wait for the turn that the background work will start.
    Postpone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    pub id: u64,
    /// From 1. `None` for a run that the user asked for, which is no part of the loop.
    pub attempt: Option<u32>,
    /// Work has been done, or a failure sent back, that no run has settled.
    pub is_owed: bool,
    /// Some of that work is from this turn.
    pub has_worked: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RunResult {
    Passed,
    Failed(CheckFailure),
    CannotStart,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckFailure {
    /// Equal for failures that say the same.
    pub signature: u64,
    /// `None` outside a repository.
    pub snapshot: Option<SnapshotId>,
    /// Whether the turn ran a command or wrote a file, by whatever means.
    pub files_touched: bool,
    pub agent_asked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NextStep {
    /// Tell the user the result.
    Report,
    Retry,
    Stop(Stop),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    OutOfRetries,
    Stalled,
    AgentAsked,
    CannotStart,
}

#[derive(Debug)]
pub struct Machine {
    limits: Limits,
    running: Option<Run>,
    runs: u64,
    retries: u32,
    /// The last failure, and how often in a row it has been seen.
    repeated: Option<(CheckFailure, u32)>,
    worked: bool,
    owed: bool,
}

impl Machine {
    pub fn new(limits: Limits) -> Self {
        Self { limits, running: None, runs: 0, retries: 0, repeated: None, worked: false, owed: false }
    }

    pub fn running(&self) -> Option<Run> {
        self.running
    }

    pub fn handle(&mut self, input: LoopInput) -> Option<Action> {
        match input {
            LoopInput::UserMessage | LoopInput::Reset => self.restart(),
            LoopInput::TurnStarted => self.cancel(),
            LoopInput::Work => {
                (self.worked, self.owed) = (true, true);
                None
            }
            LoopInput::TurnFinished { has_background_work: true } => Some(Action::Postpone),
            LoopInput::TurnFinished { .. } => self.start(Some(self.retries + 1)),
            // Work that waits for its check is not excused by stopping a question.
            LoopInput::Interrupted { was_answering_question: true } if self.running.is_none() => None,
            LoopInput::Interrupted { .. } => {
                (self.worked, self.owed) = (false, false);
                self.cancel()
            }
            LoopInput::RunNow => self.start(None),
        }
    }

    /// Ends a run that has nothing to run, or no need to.
    pub fn skip(&mut self, id: u64) {
        if self.running.take_if(|run| run.id == id).is_some() {
            (self.worked, self.owed) = (false, false);
        }
    }

    /// Ends a run. `None` means that it was cancelled, and that its result is stale.
    pub fn conclude(&mut self, id: u64, finding: RunResult) -> Option<NextStep> {
        let run = self.running.take_if(|run| run.id == id)?;
        let decision = match finding {
            RunResult::CannotStart => NextStep::Stop(Stop::CannotStart),
            RunResult::Failed(failure) if run.attempt.is_some() => self.after_failure(failure),
            RunResult::Failed(_) => NextStep::Report,
            RunResult::Passed => {
                self.repeated = None;
                NextStep::Report
            }
        };
        (self.worked, self.owed) = (false, decision == NextStep::Retry);
        if decision == NextStep::Retry {
            self.retries += 1;
        }
        Some(decision)
    }

    fn after_failure(&mut self, failure: CheckFailure) -> NextStep {
        // A check may write reports into the tree, so a turn that did nothing counts as the same tree too.
        let idle = !failure.files_touched;
        let earlier = self.repeated.take().filter(|(last, _)| {
            last.signature == failure.signature
                && (idle || last.snapshot.is_some() && last.snapshot == failure.snapshot)
        });
        let times = earlier.map_or(1, |(_, times)| times + 1);
        let decision = if failure.agent_asked {
            NextStep::Stop(Stop::AgentAsked)
        } else if self.retries >= self.limits.max_retries {
            NextStep::Stop(Stop::OutOfRetries)
        } else if self.limits.stall_limit != 0 && times >= self.limits.stall_limit {
            NextStep::Stop(Stop::Stalled)
        } else {
            NextStep::Retry
        };
        self.repeated = Some((failure, times));
        decision
    }

    fn start(&mut self, attempt: Option<u32>) -> Option<Action> {
        if self.running.is_some() {
            return None;
        }
        self.runs += 1;
        let run = Run { id: self.runs, attempt, is_owed: self.owed, has_worked: self.worked };
        self.running = Some(run);
        Some(Action::Start(run))
    }

    fn restart(&mut self) -> Option<Action> {
        (self.retries, self.repeated) = (0, None);
        self.cancel()
    }

    fn cancel(&mut self) -> Option<Action> {
        self.running.take().map(|_| Action::Cancel)
    }
}

#[cfg(test)]
mod tests;
