//! The answer to a question of ours, followed through the session's events.

use crate::host::{EventKind, Message, Origin, Role, TurnOutcome};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AnswerPiece {
    Text(String),
    /// The name of a tool that the agent calls.
    Tool(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AnswerError {
    SessionGone,
    /// Someone else's prompt has entered the turn.
    TakenOver,
    Interrupted,
    Failed(String),
}

pub struct AnswerStream {
    /// Our prompt's id.
    pub id: String,
    /// Until then, what the session says is not about our question.
    pub is_delivered: bool,
    /// Someone else's prompt is in this turn or on its way, so the turn is not ours to interrupt.
    pub is_shared: bool,
    /// Inbox items that are known not to be prompts.
    asides: Vec<String>,
    /// The blocks of text that have ended, and the one being streamed.
    text: String,
    /// How much of the open block has come as deltas.
    open_block_bytes: usize,
    pub progress: Vec<AnswerPiece>,
    pub result: Option<Result<String, AnswerError>>,
}

impl AnswerStream {
    pub fn new(id: String) -> Self {
        Self {
            id,
            is_delivered: false,
            is_shared: false,
            asides: Vec::new(),
            text: String::new(),
            open_block_bytes: 0,
            progress: Vec::new(),
            result: None,
        }
    }

    /// A prompt is about to enter the session.
    pub fn prompted(&mut self, id: &str) {
        self.is_shared |= self.is_anothers(id);
    }

    fn is_anothers(&self, id: &str) -> bool {
        let is_aside = Origin::of(id) == Some(Origin::Notice);
        id != self.id && !is_aside && !self.asides.iter().any(|aside| aside == id)
    }

    pub fn event(&mut self, event: &EventKind) {
        match event {
            _ if self.result.is_some() => {}
            EventKind::Deleted => self.result = Some(Err(AnswerError::SessionGone)),
            EventKind::Enqueued { id, text: Some(_) } => self.prompted(id),
            EventKind::Enqueued { id, text: None } if *id != self.id => self.asides.push(id.clone()),
            EventKind::Delivered { id } if *id == self.id => self.is_delivered = true,
            _ if !self.is_delivered => {}
            EventKind::Delivered { id } if self.is_anothers(id) => self.result = Some(Err(AnswerError::TakenOver)),
            EventKind::TextDelta { text } => self.write(text),
            EventKind::TextEnded { text } => {
                self.write(text.get(self.open_block_bytes..).unwrap_or_default());
                self.open_block_bytes = 0;
            }
            // A step that failed, and is tried again, leaves its block open.
            EventKind::StepStarted { .. } => self.open_block_bytes = 0,
            EventKind::ToolStarted { name, .. } => self.progress.push(AnswerPiece::Tool(name.clone())),
            // With no text seen, the transcript is left to decide.
            EventKind::Ended(TurnOutcome::Succeeded) if !self.text.is_empty() => {
                self.result = Some(Ok(self.text.clone()))
            }
            EventKind::Ended(TurnOutcome::Failed { message }) => {
                self.result = Some(Err(AnswerError::Failed(message.into())))
            }
            EventKind::Ended(TurnOutcome::Interrupted) => self.result = Some(Err(AnswerError::Interrupted)),
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let piece =
            if self.open_block_bytes == 0 && !self.text.is_empty() { format!("\n\n{text}") } else { text.into() };
        self.open_block_bytes += text.len();
        self.text += &piece;
        self.progress.push(AnswerPiece::Text(piece));
    }

    /// Learns from the transcript what events would have told.
    pub fn catch_up(&mut self, messages: &[Message]) {
        let Some(ours) = messages.iter().position(|message| message.id == self.id) else { return };
        self.is_delivered = true;
        self.is_shared |= messages[ours..].iter().any(|message| self.is_anothers_prompt(message));
    }

    fn is_anothers_prompt(&self, message: &Message) -> bool {
        message.role == Role::User && self.is_anothers(&message.id)
    }

    /// Ends the turn from the transcript of a session that is idle again, if our prompt is in it.
    pub fn conclude(&mut self, messages: &[Message]) {
        let Some(ours) = messages.iter().position(|message| message.id == self.id) else { return };
        let since = &messages[ours..];
        let length = since.iter().position(|message| self.is_anothers_prompt(message)).unwrap_or(since.len());
        let answers =
            since[..length].iter().filter(|message| message.role == Role::Assistant && !message.text.is_empty());
        let answer = answers.map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n\n");
        if let Some(unsent) = answer.strip_prefix(&self.text).filter(|unsent| !unsent.is_empty()) {
            self.progress.push(AnswerPiece::Text(unsent.into()));
        }
        self.result.get_or_insert(match () {
            () if length < since.len() => Err(AnswerError::TakenOver),
            () if answer.trim().is_empty() => {
                Err(AnswerError::Failed("The turn ended without an answer. Ask again.".into()))
            }
            () => Ok(answer),
        });
    }
}

#[cfg(test)]
mod tests {
    use EventKind::*;

    use super::*;

    fn after(events: &[EventKind]) -> AnswerStream {
        let mut turn = AnswerStream::new("ours".into());
        events.iter().for_each(|event| turn.event(event));
        turn
    }

    fn delivered(id: &str) -> EventKind {
        Delivered { id: id.into() }
    }

    fn delta(text: &str) -> EventKind {
        TextDelta { text: text.into() }
    }

    fn block(text: &str) -> EventKind {
        TextEnded { text: text.into() }
    }

    fn message(id: &str, role: Role, text: &str) -> Message {
        Message { id: id.into(), created_ms: 0, role, text: text.into(), agent: None, model: None, tools: Vec::new() }
    }

    #[test]
    fn the_answer_starts_at_our_delivery_and_takes_streamed_and_whole_blocks_once() {
        let end = Ended(TurnOutcome::Succeeded);
        let before = [delta("not ours"), end.clone(), delivered("ours")];
        let turn = after(&[&before[..], &[delta("O"), delta("n"), block("One"), block("Two"), end]].concat());
        assert_eq!(turn.result, Some(Ok("One\n\nTwo".into())));
        assert_eq!(turn.progress, ["O", "n", "e", "\n\nTwo"].map(|text| AnswerPiece::Text(text.into())));
    }

    #[test]
    fn a_prompt_shares_the_turn_when_it_is_typed_and_takes_it_over_when_it_arrives() {
        let mut turn = after(&[delivered("ours"), Enqueued { id: "user".into(), text: Some("stop".into()) }]);
        assert!(turn.is_shared && turn.result.is_none());
        [delivered("user"), delta("not ours")].iter().for_each(|event| turn.event(event));
        assert_eq!((turn.result, turn.progress), (Some(Err(AnswerError::TakenOver)), vec![]));
    }

    #[test]
    fn notices_take_nothing_over() {
        let (notice, other) = (Origin::Notice.id(1, &[0; 9]), Enqueued { id: "aside".into(), text: None });
        let turn = after(&[delivered("ours"), delivered(&notice), other, delivered("aside")]);
        assert!(!turn.is_shared && turn.result.is_none());
    }

    #[test]
    fn a_failure_keeps_the_providers_words() {
        let turn = after(&[delivered("ours"), Ended(TurnOutcome::Failed { message: "quota".into() })]);
        assert_eq!(turn.result, Some(Err(AnswerError::Failed("quota".into()))));
    }

    #[test]
    fn without_events_the_transcript_gives_the_answer() {
        let concluded = |messages: &[Message]| {
            let mut turn = after(&[]);
            turn.conclude(messages);
            turn.result
        };
        let messages = [
            message("old", Role::Assistant, "Earlier"),
            message("ours", Role::User, "Why?"),
            message("a", Role::Assistant, "One"),
            message("b", Role::Assistant, "Two"),
            message("user", Role::User, "Go on"),
        ];
        assert_eq!(concluded(&messages[..1]), None);
        assert!(matches!(concluded(&messages[..2]), Some(Err(AnswerError::Failed(_)))));
        assert_eq!(concluded(&messages[..4]), Some(Ok("One\n\nTwo".into())));
        assert_eq!(concluded(&messages), Some(Err(AnswerError::TakenOver)));
    }
}
