//! Where one session's turns begin and end. No I/O.
//!
//! Hooks come in time, but only some hosts have them all. Events come from every host, but may trail the hooks. So
//! the same step may be reported twice, and an end may come after the next prompt.

use crate::model::Asker;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkPrompt {
    pub id: String,
    pub at_ms: u64,
    pub asker: Asker,
    /// The start of the user's words, if they are the user's.
    pub request: Option<String>,
}

#[derive(Debug, Default)]
pub struct Boundaries {
    /// Prompts that the model has not been called with yet.
    waiting: Vec<WorkPrompt>,
    /// A prompt for work has come, and its turn has not ended.
    has_task: bool,
    /// The last prompt asked for an answer, and not for work.
    has_question: bool,
    is_in_turn: bool,
    /// The model has been called since the last prompt. A compaction ends like a turn, but without this.
    has_stepped: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum TurnStep {
    /// It only answers a question.
    Aside,
    Begins(Vec<WorkPrompt>),
    /// With the prompts that have joined the turn since its last step.
    Continues(Vec<WorkPrompt>),
}

#[derive(Debug, PartialEq, Eq)]
pub enum TurnEnd {
    NoTurn,
    Finished,
    /// The turn is over, but the next prompt is already there.
    Overtaken,
}

impl Boundaries {
    /// Whether the model, if it is at work, only answers a question.
    pub fn is_answering(&self) -> bool {
        self.has_question && !self.has_task
    }

    pub fn has_question(&self) -> bool {
        self.has_question
    }

    pub fn has_task(&self) -> bool {
        self.has_task || self.is_in_turn
    }

    /// Whether the agent is at work on the latest prompt.
    pub fn is_working(&self) -> bool {
        self.has_stepped
    }

    pub fn prompt(&mut self, prompt: WorkPrompt) {
        self.has_task = true;
        if prompt.asker != Asker::Check {
            (self.has_question, self.has_stepped) = (false, false);
        }
        self.waiting.push(prompt);
    }

    pub fn question(&mut self) {
        self.has_question = true;
    }

    pub fn step(&mut self) -> TurnStep {
        if self.is_answering() {
            return TurnStep::Aside;
        }
        self.has_stepped = true;
        let prompts = std::mem::take(&mut self.waiting);
        if std::mem::replace(&mut self.is_in_turn, true) {
            TurnStep::Continues(prompts)
        } else {
            TurnStep::Begins(prompts)
        }
    }

    /// The model has answered, and wants no tool.
    pub fn succeed(&mut self) -> TurnEnd {
        if self.is_answering() {
            self.has_question = false;
            return TurnEnd::NoTurn;
        }
        if !std::mem::take(&mut self.is_in_turn) {
            return TurnEnd::NoTurn;
        }
        if !std::mem::take(&mut self.has_stepped) {
            return TurnEnd::Overtaken;
        }
        (self.has_task, self.has_question) = (false, false);
        TurnEnd::Finished
    }

    /// The provider has failed, or the user has interrupted.
    pub fn stop(&mut self) {
        // A question that interrupts the agent may come before the news of that, and is still to be answered.
        if self.is_answering() {
            self.has_question = false;
        }
        (self.has_task, self.is_in_turn, self.has_stepped) = (false, false, false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(asker: Asker, id: &str) -> WorkPrompt {
        WorkPrompt { id: id.into(), at_ms: 0, asker, request: None }
    }

    fn at_work() -> Boundaries {
        let mut session = Boundaries::default();
        session.prompt(from(Asker::User, "1"));
        assert_eq!(session.step(), TurnStep::Begins(vec![from(Asker::User, "1")]));
        session
    }

    #[test]
    fn a_step_that_is_reported_twice_begins_one_turn_and_a_second_prompt_joins_it() {
        let mut session = at_work();
        assert_eq!(session.step(), TurnStep::Continues(Vec::new()));
        session.prompt(from(Asker::Review, "2"));
        assert_eq!(session.step(), TurnStep::Continues(vec![from(Asker::Review, "2")]));
        assert_eq!([session.succeed(), session.succeed()], [TurnEnd::Finished, TurnEnd::NoTurn]);
    }

    #[test]
    fn a_compaction_and_a_question_are_no_turns() {
        let mut session = Boundaries::default();
        assert_eq!(session.succeed(), TurnEnd::NoTurn);
        session.question();
        assert_eq!((session.step(), session.succeed()), (TurnStep::Aside, TurnEnd::NoTurn));
        assert_eq!(session.step(), TurnStep::Begins(Vec::new()));
    }

    #[test]
    fn a_question_in_mid_turn_does_not_hide_the_work() {
        let mut session = at_work();
        session.question();
        assert_eq!((session.step(), session.succeed()), (TurnStep::Continues(Vec::new()), TurnEnd::Finished));
    }

    #[test]
    fn an_end_that_trails_the_next_prompt_leaves_that_prompt_its_own_turn() {
        let mut session = at_work();
        session.prompt(from(Asker::User, "2"));
        assert_eq!(session.succeed(), TurnEnd::Overtaken);
        assert_eq!(session.step(), TurnStep::Begins(vec![from(Asker::User, "2")]));
    }

    #[test]
    fn a_question_that_interrupts_the_agent_is_still_no_turn() {
        let mut session = at_work();
        session.question();
        session.stop();
        assert_eq!((session.step(), session.succeed()), (TurnStep::Aside, TurnEnd::NoTurn));
    }

    #[test]
    fn a_question_that_is_stopped_leaves_nothing_behind() {
        let mut session = Boundaries::default();
        session.question();
        session.stop();
        assert_eq!(session.step(), TurnStep::Begins(Vec::new()));
    }
}
