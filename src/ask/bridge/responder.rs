//! The host's half: commands in, however often each arrives, and events out, in order.

use std::collections::VecDeque;

use super::protocol::{
    Ask, AskFailure, Availability, BridgeCommand, BridgeEvent, ErrorCode, Progress, Reply, TAKEN_OVER,
};

/// Far more than can still be on their way.
const REMEMBERED_IDS: usize = 256;
/// Keeps a batch with the deltas and the whole answer under the server's limit.
const MAX_ANSWER_BYTES: usize = 200_000;
const CUT_NOTE: &str = "\n\n*The rest is too long to show here.*";
const TAKEN_OVER_NOTE: &str = "\n\n*Another message entered this turn. The rest is in the session.*";

#[derive(Default)]
pub struct Responder {
    seen: VecDeque<String>,
    current: Option<RunningAsk>,
    /// Waits for `current`, which the server has given up on, to stop.
    next: Option<Ask>,
    interrupt: Option<String>,
    outbox: VecDeque<BridgeEvent>,
    server_knows_taken_over: bool,
}

struct RunningAsk {
    ask: Ask,
    must_stop: bool,
    streamed: String,
}

impl Responder {
    /// The question to answer. It stays until [`Self::finish`].
    pub fn current(&self) -> Option<&Ask> {
        self.current.as_ref().map(|current| &current.ask)
    }

    pub fn must_stop(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.must_stop)
    }

    /// The interrupt to carry out. It stays until [`Self::interrupted`].
    pub fn interrupt(&self) -> Option<&String> {
        self.interrupt.as_ref()
    }

    pub fn receive(&mut self, reply: Reply) {
        self.server_knows_taken_over |= reply.features.iter().any(|feature| feature == TAKEN_OVER);
        for command in reply.commands {
            match command {
                BridgeCommand::Ask(ask) if self.is_new(&ask.ask_id) => self.accept(ask),
                BridgeCommand::Interrupt { interrupt_id } if self.is_new(&format!("interrupt {interrupt_id}")) => {
                    self.interrupt = Some(interrupt_id);
                }
                BridgeCommand::Cancel { ask_id } => {
                    // A cancel may overtake its question, which must then not run.
                    self.is_new(&ask_id);
                    if !self.stop(&ask_id) {
                        self.abort(ask_id);
                    }
                }
                _ => {}
            }
        }
    }

    fn is_new(&mut self, id: &str) -> bool {
        if self.seen.iter().any(|seen| seen == id) {
            return false;
        }
        self.seen.truncate(REMEMBERED_IDS - 1);
        self.seen.push_front(id.into());
        true
    }

    fn accept(&mut self, ask: Ask) {
        self.outbox.push_back(BridgeEvent::Started { ask_id: ask.ask_id.clone() });
        if let Some(overtaken) = self.next.replace(ask) {
            self.abort(overtaken.ask_id);
        }
        match &mut self.current {
            Some(current) => current.must_stop = true,
            None => self.start_next(),
        }
    }

    fn start_next(&mut self) {
        self.current = self.next.take().map(|ask| RunningAsk { ask, must_stop: false, streamed: String::new() });
    }

    /// Whether the question is running, so that its end is still to be reported.
    fn stop(&mut self, id: &str) -> bool {
        self.next.take_if(|next| next.ask_id == id);
        let running = self.current.as_mut().filter(|current| current.ask.ask_id == id);
        running.map(|current| current.must_stop = true).is_some()
    }

    fn abort(&mut self, ask_id: String) {
        self.outbox.push_back(BridgeEvent::Error { ask_id, code: ErrorCode::Aborted, message: None });
    }

    pub fn progress(&mut self, progress: Progress) {
        let Some(current) = self.current.as_mut().filter(|current| !current.must_stop) else { return };
        let ask_id = current.ask.ask_id.clone();
        match progress {
            Progress::Tool(name) => self.outbox.push_back(BridgeEvent::Tool { ask_id, name }),
            Progress::Text(text) if current.streamed.len() + text.len() > MAX_ANSWER_BYTES => {}
            Progress::Text(text) => {
                current.streamed += &text;
                match self.outbox.back_mut() {
                    Some(BridgeEvent::Delta { ask_id: id, text: batched }) if *id == ask_id => *batched += &text,
                    _ => self.outbox.push_back(BridgeEvent::Delta { ask_id, text }),
                }
            }
        }
    }

    pub fn finish(&mut self, result: Result<String, AskFailure>) {
        let Some(RunningAsk { ask: Ask { ask_id, .. }, streamed, .. }) = self.current.take() else { return };
        self.outbox.push_back(match result {
            Ok(answer) => BridgeEvent::Done { ask_id, answer: within_limit(answer) },
            Err(AskFailure { code: ErrorCode::TakenOver, .. }) if !self.server_knows_taken_over => {
                BridgeEvent::Done { ask_id, answer: streamed + TAKEN_OVER_NOTE }
            }
            Err(AskFailure { code, message }) => BridgeEvent::Error { ask_id, code, message },
        });
        self.start_next();
    }

    pub fn interrupted(&mut self, interrupt_id: String, result: Result<(), String>) {
        self.interrupt.take_if(|waiting| *waiting == interrupt_id);
        self.outbox.push_back(BridgeEvent::Interrupted { interrupt_id, ok: result.is_ok(), message: result.err() });
    }

    pub fn report(&mut self, status: Availability) {
        self.outbox.push_back(BridgeEvent::Status { status });
    }

    pub fn has_events(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// The next events, to be sent until the server answers. They are about one question at most,
    /// since a refusal does not say which question it means.
    pub fn take_batch(&mut self) -> Vec<BridgeEvent> {
        let first = self.outbox.iter().find_map(BridgeEvent::ask_id);
        let length = self.outbox.iter().take_while(|event| event.ask_id().is_none_or(|id| Some(id) == first)).count();
        self.outbox.drain(..length).collect()
    }

    /// The server has answered `batch` with `ask_not_active`.
    pub fn refused(&mut self, batch: &[BridgeEvent]) {
        if let Some(id) = batch.iter().find_map(BridgeEvent::ask_id) {
            self.stop(id);
        }
    }
}

fn within_limit(mut answer: String) -> String {
    if answer.len() > MAX_ANSWER_BYTES {
        answer.truncate(answer.floor_char_boundary(MAX_ANSWER_BYTES));
        answer += CUT_NOTE;
    }
    answer
}

/// The pause after this many failed requests in a row, or `None` when it is time to give up.
pub fn backoff_ms(failures: u32) -> Option<u64> {
    (failures < 6).then(|| (250 << failures).min(4_000))
}

#[cfg(test)]
mod tests {
    use super::super::protocol::Mode;
    use super::*;

    fn ask(id: &str) -> BridgeCommand {
        BridgeCommand::Ask(Ask { ask_id: id.into(), text: "why?".into(), mode: Mode::Turn })
    }

    fn given(commands: &[BridgeCommand]) -> Responder {
        let mut responder = Responder::default();
        responder.receive(Reply { commands: commands.to_vec(), ..Reply::default() });
        responder
    }

    #[test]
    fn deltas_are_joined_up_to_the_next_tool() {
        let mut responder = given(&[ask("a"), ask("a")]);
        let text = |text: &str| Progress::Text(text.into());
        for progress in [text("1"), text("2"), Progress::Tool("read".into()), text("3")] {
            responder.progress(progress);
        }
        let delta = |text: &str| BridgeEvent::Delta { ask_id: "a".into(), text: text.into() };
        let tool = BridgeEvent::Tool { ask_id: "a".into(), name: "read".into() };
        assert_eq!(
            responder.take_batch(),
            [BridgeEvent::Started { ask_id: "a".into() }, delta("12"), tool, delta("3")]
        );
    }

    #[test]
    fn a_cancel_for_an_unknown_question_is_answered_and_keeps_it_from_running() {
        let mut responder = given(&[BridgeCommand::Cancel { ask_id: "a".into() }, ask("a")]);
        assert_eq!(responder.current(), None);
        assert!(matches!(responder.take_batch()[..], [BridgeEvent::Error { code: ErrorCode::Aborted, .. }]));
    }

    #[test]
    fn a_refusal_stops_only_the_question_that_it_is_about() {
        let mut responder = given(&[ask("old"), ask("new")]);
        assert!(responder.must_stop());
        responder.finish(Err(ErrorCode::Aborted.into()));
        let about_old = responder.take_batch();
        responder.refused(&about_old);
        assert_eq!((responder.current().unwrap().ask_id.as_str(), responder.must_stop()), ("new", false));
        let about_new = responder.take_batch();
        responder.refused(&about_new);
        assert!(responder.must_stop());
    }

    #[test]
    fn a_server_that_does_not_know_taken_over_gets_the_text_so_far() {
        let mut responder = given(&[ask("a")]);
        responder.progress(Progress::Text("Because".into()));
        responder.finish(Err(ErrorCode::TakenOver.into()));
        let done = BridgeEvent::Done { ask_id: "a".into(), answer: format!("Because{TAKEN_OVER_NOTE}") };
        assert_eq!(responder.take_batch().pop(), Some(done));
    }

    #[test]
    fn a_huge_answer_is_cut_between_characters() {
        let answer = within_limit("문".repeat(100_000));
        assert!(answer.ends_with(CUT_NOTE) && answer.len() <= MAX_ANSWER_BYTES + CUT_NOTE.len());
    }

    #[test]
    fn the_sixth_failure_is_the_last() {
        let pauses = [1, 2, 3, 4, 5, 6].map(backoff_ms);
        assert_eq!(pauses, [Some(500), Some(1000), Some(2000), Some(4000), Some(4000), None]);
    }
}
