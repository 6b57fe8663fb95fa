//! The rules of one session's loop: when the check runs, and when a failure goes back to the agent. No I/O.

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_retries: u32,
    /// 0 is off.
    pub stall_limit: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopInput {
    /// A message from the user, typed or from a review.
    UserMessage {
        at_ms: u64,
    },
    /// A prompt that asks for an answer and not for work.
    Question,
    /// The model is called.
    Step,
    /// The agent edits a file or runs a command.
    Work,
    /// A turn has succeeded.
    Finished {
        has_background_work: bool,
    },
    /// The provider has ended the turn.
    Failed,
    Interrupted,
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
    /// When the turn began.
    pub since_ms: u64,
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
    /// A digest of the tree. `None` outside a repository.
    pub tree: Option<String>,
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
    /// A prompt for work has come, and its turn has not ended.
    tasked: bool,
    /// The last prompt was a question.
    questioned: bool,
    /// The model has worked since the last prompt. A compaction ends like a turn, but without this.
    stepped: bool,
    worked: bool,
    owed: bool,
    since_ms: u64,
}

impl Machine {
    pub fn new(limits: Limits, now_ms: u64) -> Self {
        Self {
            limits,
            running: None,
            runs: 0,
            retries: 0,
            repeated: None,
            tasked: false,
            questioned: false,
            stepped: false,
            worked: false,
            owed: false,
            since_ms: now_ms,
        }
    }

    pub fn running(&self) -> Option<Run> {
        self.running
    }

    /// Whether the session's turn, if it has one, only answers a question.
    pub fn is_answering(&self) -> bool {
        self.questioned && !self.tasked
    }

    /// Whether a question has come whose turn has not ended.
    pub fn was_questioned(&self) -> bool {
        self.questioned
    }

    pub fn handle(&mut self, input: LoopInput) -> Option<Action> {
        let answering = self.is_answering();
        match input {
            LoopInput::UserMessage { at_ms } => {
                // A message that joins a turn, or cuts its check short, does not begin a new one.
                if !self.tasked && self.running.is_none() {
                    self.since_ms = at_ms;
                }
                (self.tasked, self.questioned, self.stepped) = (true, false, false);
                self.restart()
            }
            LoopInput::Question => {
                self.questioned = true;
                None
            }
            LoopInput::Step | LoopInput::Work if answering => None,
            LoopInput::Step => {
                self.stepped = true;
                self.cancel()
            }
            LoopInput::Work => {
                (self.worked, self.owed) = (true, true);
                None
            }
            LoopInput::Finished { has_background_work } => {
                if answering {
                    self.questioned = false;
                }
                if answering || !std::mem::take(&mut self.stepped) {
                    return None;
                }
                (self.tasked, self.questioned) = (false, false);
                if has_background_work { Some(Action::Postpone) } else { self.start(Some(self.retries + 1)) }
            }
            LoopInput::Failed | LoopInput::Interrupted if answering && self.running.is_none() => {
                self.questioned = false;
                None
            }
            // What was done is still owed a check once the provider is back.
            LoopInput::Failed => {
                (self.tasked, self.stepped) = (false, false);
                None
            }
            LoopInput::Interrupted => {
                (self.tasked, self.stepped, self.worked, self.owed) = (false, false, false, false);
                self.cancel()
            }
            // The turn's own run is coming.
            LoopInput::RunNow if self.stepped => None,
            LoopInput::RunNow => self.start(None),
            LoopInput::Reset => self.restart(),
        }
    }

    /// Ends a run that has nothing to run, or no need to.
    pub fn skip(&mut self, id: u64) {
        if self.running.take_if(|run| run.id == id).is_some() {
            (self.worked, self.owed) = (false, false);
        }
    }

    /// Ends a run. `None` means that it was cancelled, and that its result is stale.
    pub fn conclude(&mut self, id: u64, finding: RunResult, now_ms: u64) -> Option<NextStep> {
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
        (self.worked, self.owed, self.since_ms) = (false, decision == NextStep::Retry, now_ms);
        if decision == NextStep::Retry {
            (self.retries, self.tasked) = (self.retries + 1, true);
        }
        Some(decision)
    }

    fn after_failure(&mut self, failure: CheckFailure) -> NextStep {
        // A check may write reports into the tree, so a turn that did nothing counts as the same tree too.
        let idle = !failure.files_touched;
        let earlier = self.repeated.take().filter(|(last, _)| {
            last.signature == failure.signature && (idle || last.tree.is_some() && last.tree == failure.tree)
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
        let run = Run { id: self.runs, attempt, is_owed: self.owed, has_worked: self.worked, since_ms: self.since_ms };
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
