//! The server's half: one question at a time, from the page to whichever host is polling.
//! Time is an input. Call [`Broker::advance`] after any other input, and at [`Broker::deadline`].

use super::protocol::{Ask, Availability, BridgeCommand, BridgeEvent, ErrorCode, Mode, Modes, Poll, Progress};
use crate::ask::api::{BusyPolicy, Code, Problem};

const RESEND_MS: u64 = 5_000;
/// How long a `cancel` or an `interrupt` may go unanswered.
const TIMEOUT_MS: u64 = 15_000;
const SILENCE_MS: u64 = 30_000;
/// The pause before asking again, when a host said `ready` and then refused as `busy`.
const RETRY_MS: u64 = 250;

/// What has become of the current question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AnswerUpdate {
    Waiting,
    Asked(Mode),
    Progress(Progress),
    Stopping,
    /// An empty answer stands for the text so far.
    Ended(Result<String, Problem>),
}

pub struct Broker {
    /// Keeps this review's ids apart from others' at a host that serves many.
    id_prefix: String,
    ids_made: u32,
    status: Availability,
    modes: Modes,
    interruptible: bool,
    /// Until the host's first request, `status` and `modes` are guesses.
    has_connected: bool,
    last_contact_ms: u64,
    is_silent: bool,
    is_closed: bool,
    polls_opened: u64,
    open_poll: Option<u64>,
    question: Option<PendingQuestion>,
    /// The command that has not been acknowledged, and when to send it next.
    pending: Option<(BridgeCommand, u64)>,
    updates: Vec<AnswerUpdate>,
}

struct PendingQuestion {
    text: String,
    policy: Option<BusyPolicy>,
    phase: QuestionPhase,
}

enum QuestionPhase {
    Waiting { not_before_ms: u64 },
    Interrupting { id: String, until_ms: u64 },
    Asked { id: String, has_progress: bool },
    Cancelling { id: String, until_ms: u64 },
}

impl Broker {
    pub fn new(id_prefix: String, modes: Modes, now_ms: u64) -> Self {
        Self {
            id_prefix,
            ids_made: 0,
            status: Availability::Ready,
            modes,
            interruptible: true,
            has_connected: false,
            last_contact_ms: now_ms,
            is_silent: false,
            is_closed: false,
            polls_opened: 0,
            open_poll: None,
            question: None,
            pending: None,
            updates: Vec::new(),
        }
    }

    pub fn status(&self) -> Availability {
        if self.is_silent || self.is_closed { Availability::Gone } else { self.status }
    }

    pub fn can_interrupt(&self) -> bool {
        self.interruptible
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn is_stopping(&self) -> bool {
        matches!(self.phase(), Some(QuestionPhase::Cancelling { .. }))
    }

    /// False if another question is under way.
    pub fn ask(&mut self, text: String, policy: Option<BusyPolicy>) -> bool {
        let is_free = self.question.is_none();
        self.question.get_or_insert(PendingQuestion {
            text,
            policy,
            phase: QuestionPhase::Waiting { not_before_ms: 0 },
        });
        is_free
    }

    pub fn stop(&mut self, now_ms: u64) {
        match self.phase() {
            None | Some(QuestionPhase::Cancelling { .. }) => {}
            Some(QuestionPhase::Asked { id, .. }) if self.pending.is_none() => {
                let id = id.clone();
                self.pending = Some((BridgeCommand::Cancel { ask_id: id.clone() }, 0));
                self.enter(QuestionPhase::Cancelling { id, until_ms: now_ms + TIMEOUT_MS });
                self.updates.push(AnswerUpdate::Stopping);
            }
            // A host that did get the question learns of this when its `started` is refused.
            Some(_) => self.end(Err(Problem::of(None))),
        }
    }

    /// The review is over. The host is told nothing of the question, so a running turn goes on.
    pub fn close(&mut self) {
        self.is_closed = true;
        let message = "The review has ended. An answer that was under way goes on in the session.".into();
        self.end(Err(Problem { code: None, message }));
    }

    /// Returns the poll's number. It supersedes the one that was open.
    pub fn open_poll(&mut self, poll: &Poll, now_ms: u64) -> u64 {
        self.record_contact(now_ms);
        self.status = poll.status.unwrap_or(self.status);
        self.modes = poll.modes.unwrap_or(self.modes);
        self.interruptible = poll.interruptible.unwrap_or(self.interruptible);
        self.polls_opened += 1;
        *self.open_poll.insert(self.polls_opened)
    }

    pub fn is_superseded(&self, poll: u64) -> bool {
        poll != self.polls_opened
    }

    pub fn end_poll(&mut self, poll: u64, now_ms: u64) {
        if self.open_poll.take_if(|open| *open == poll).is_some() {
            self.record_contact(now_ms);
        }
    }

    pub fn has_due(&self, now_ms: u64) -> bool {
        self.pending.as_ref().is_some_and(|(_, due_ms)| *due_ms <= now_ms)
    }

    pub fn take_due(&mut self, now_ms: u64) -> Option<BridgeCommand> {
        let (command, due_ms) = self.pending.as_mut().filter(|(_, due_ms)| *due_ms <= now_ms)?;
        *due_ms = now_ms + RESEND_MS;
        Some(command.clone())
    }

    /// False if any event was about a question that is not the current one. The rest still apply.
    pub fn receive(&mut self, events: Vec<BridgeEvent>, now_ms: u64) -> bool {
        self.record_contact(now_ms);
        let mut all_current = true;
        for event in events {
            if event.ask_id().is_none_or(|id| Some(id) == self.ask_id()) {
                self.apply(event, now_ms);
            } else {
                all_current = false;
            }
        }
        // A refusal would stop the turn, which a decision must not.
        all_current || self.is_closed
    }

    fn apply(&mut self, event: BridgeEvent, now_ms: u64) {
        if event.ask_id().is_some() && !self.is_stopping() {
            self.pending = None;
        }
        match event {
            BridgeEvent::Status { status } => self.status = status,
            BridgeEvent::Started { .. } | BridgeEvent::Unknown => {}
            BridgeEvent::Delta { text, .. } => self.progress(Progress::Text(text)),
            BridgeEvent::Tool { name, .. } => self.progress(Progress::Tool(name)),
            BridgeEvent::Done { answer, .. } => self.end(Ok(answer)),
            BridgeEvent::Error { code: ErrorCode::Busy, .. } if self.may_ask_again() => {
                self.enter(QuestionPhase::Waiting { not_before_ms: now_ms + RETRY_MS });
                self.updates.push(AnswerUpdate::Waiting);
            }
            BridgeEvent::Error { code, message, .. } => self.end(Err(problem(code, message))),
            BridgeEvent::Interrupted { interrupt_id, ok, message } => {
                if !matches!(self.phase(), Some(QuestionPhase::Interrupting { id, .. }) if *id == interrupt_id) {
                    return;
                }
                if ok || self.status == Availability::Blocked {
                    self.pending = None;
                    self.enter(QuestionPhase::Waiting { not_before_ms: 0 });
                } else {
                    self.end(Err(not_interrupted(message.as_deref().unwrap_or("It gave no reason."))));
                }
            }
        }
    }

    fn may_ask_again(&self) -> bool {
        matches!(
            self.question,
            Some(PendingQuestion { policy: Some(_), phase: QuestionPhase::Asked { has_progress: false, .. }, .. })
        )
    }

    fn progress(&mut self, progress: Progress) {
        if let Some(PendingQuestion { phase: QuestionPhase::Asked { has_progress, .. }, .. }) = &mut self.question {
            *has_progress = true;
            self.updates.push(AnswerUpdate::Progress(progress));
        }
    }

    /// Does what time and the last input call for, and returns the updates since the last call.
    pub fn advance(&mut self, now_ms: u64) -> Vec<AnswerUpdate> {
        self.is_silent |= self.open_poll.is_none() && now_ms >= self.last_contact_ms + SILENCE_MS;
        match self.phase() {
            _ if self.status() == Availability::Gone => self.end(Err(Code::SessionGone.into())),
            Some(&QuestionPhase::Waiting { not_before_ms }) if self.has_connected && not_before_ms <= now_ms => {
                self.enter(QuestionPhase::Waiting { not_before_ms: 0 });
                self.dispatch(now_ms);
            }
            Some(&QuestionPhase::Interrupting { until_ms, .. }) if until_ms <= now_ms => {
                self.end(Err(not_interrupted("It did not answer.")));
            }
            Some(&QuestionPhase::Cancelling { until_ms, .. }) if until_ms <= now_ms => self.end(Err(Problem::of(None))),
            _ => {}
        }
        std::mem::take(&mut self.updates)
    }

    /// The next time after `now_ms` at which something is due.
    pub fn deadline(&self, now_ms: u64) -> Option<u64> {
        let silence = self.open_poll.is_none().then_some(self.last_contact_ms + SILENCE_MS);
        let resend = self.pending.as_ref().map(|(_, due_ms)| *due_ms);
        let phase = self.phase().and_then(|phase| match phase {
            QuestionPhase::Waiting { not_before_ms } => Some(*not_before_ms),
            QuestionPhase::Interrupting { until_ms, .. } | QuestionPhase::Cancelling { until_ms, .. } => {
                Some(*until_ms)
            }
            QuestionPhase::Asked { .. } => None,
        });
        [silence, resend, phase].into_iter().flatten().filter(|at_ms| *at_ms > now_ms).min()
    }

    fn dispatch(&mut self, now_ms: u64) {
        let Some(question) = &mut self.question else { return };
        let mode = match self.modes {
            Modes { turn: true, .. } if self.status != Availability::Blocked => Mode::Turn,
            Modes { transient: true, .. } => Mode::Transient,
            _ => return self.end(Err(Code::SessionBlocked.into())),
        };
        if mode == Mode::Transient || self.status != Availability::Busy {
            let text = question.text.clone();
            let id = self.new_id();
            self.pending = Some((BridgeCommand::Ask(Ask { ask_id: id.clone(), text, mode }), 0));
            self.enter(QuestionPhase::Asked { id, has_progress: false });
            return self.updates.push(AnswerUpdate::Asked(mode));
        }
        match question.policy {
            Some(BusyPolicy::Wait) => {}
            Some(BusyPolicy::Interrupt) if self.interruptible => {
                // The user agreed to interrupt one turn, not whatever starts after it.
                question.policy = Some(BusyPolicy::Wait);
                let id = self.new_id();
                self.pending = Some((BridgeCommand::Interrupt { interrupt_id: id.clone() }, 0));
                self.enter(QuestionPhase::Interrupting { id, until_ms: now_ms + TIMEOUT_MS });
            }
            _ => self.end(Err(Code::AgentBusy.into())),
        }
    }

    fn record_contact(&mut self, now_ms: u64) {
        (self.has_connected, self.is_silent, self.last_contact_ms) = (true, false, now_ms);
    }

    fn new_id(&mut self) -> String {
        self.ids_made += 1;
        format!("{}-{}", self.id_prefix, self.ids_made)
    }

    fn phase(&self) -> Option<&QuestionPhase> {
        self.question.as_ref().map(|question| &question.phase)
    }

    fn ask_id(&self) -> Option<&str> {
        match self.phase()? {
            QuestionPhase::Asked { id, .. } | QuestionPhase::Cancelling { id, .. } => Some(id),
            QuestionPhase::Waiting { .. } | QuestionPhase::Interrupting { .. } => None,
        }
    }

    fn enter(&mut self, phase: QuestionPhase) {
        if let Some(question) = &mut self.question {
            question.phase = phase;
        }
    }

    fn end(&mut self, result: Result<String, Problem>) {
        self.pending = None;
        if self.question.take().is_some() {
            self.updates.push(AnswerUpdate::Ended(result));
        }
    }
}

fn problem(code: ErrorCode, message: Option<String>) -> Problem {
    let usual = Problem::of(match code {
        ErrorCode::Busy => Some(Code::AgentBusy),
        ErrorCode::Blocked => Some(Code::SessionBlocked),
        ErrorCode::Gone => Some(Code::SessionGone),
        ErrorCode::TakenOver => Some(Code::SessionTakenOver),
        ErrorCode::Failed => Some(Code::SessionAskFailed),
        ErrorCode::Aborted => None,
    });
    Problem { message: message.filter(|message| !message.trim().is_empty()).unwrap_or(usual.message), ..usual }
}

fn not_interrupted(reason: &str) -> Problem {
    Problem { code: Some(Code::SessionAskFailed), message: format!("The session could not be interrupted. {reason}") }
}

#[cfg(test)]
mod tests;
