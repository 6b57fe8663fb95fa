//! One review's questions: the broker, on the real clock, between the page and the host.

use async_trait::async_trait;
use futures::channel::mpsc;

use super::api::{AnswerEvent, Code, Problem, Question, Update};
use super::bridge::broker::Broker;
use super::bridge::offer::BridgeTransport;
use super::bridge::protocol::{BridgeEvent, Modes, Poll, Reply, TAKEN_OVER};
use super::conversation::Conversation;
use super::prompt;
use crate::Result;
use crate::sys::{random, time};
use crate::util::concurrent::{OnDrop, race};
use crate::util::observable::Observable;

pub struct Hub {
    title: String,
    state: Observable<State>,
}

struct State {
    broker: Broker,
    conversation: Conversation,
    deadline_ms: Option<u64>,
}

impl Hub {
    pub fn new(title: String, modes: Modes) -> Self {
        let broker = Broker::new(random::token(9), modes, time::now_ms());
        Self {
            title,
            state: Observable::new(State { broker, conversation: Conversation::default(), deadline_ms: None }),
        }
    }

    fn step<R>(&self, input: impl FnOnce(&mut State, u64) -> R) -> R {
        let now_ms = time::now_ms();
        self.state.change(|state| {
            let result = input(state, now_ms);
            state.broker.advance(now_ms).into_iter().for_each(|news| state.conversation.record(news));
            state.deadline_ms = state.broker.deadline(now_ms);
            result
        })
    }

    /// Keeps the broker's deadlines. It never ends, and sleeps while nothing is due.
    pub async fn keep_time(&self) {
        loop {
            self.step(|_, _| ());
            let deadline_ms = self.state.find(|state| state.deadline_ms).await;
            let moved = self.state.until(|state| state.deadline_ms != Some(deadline_ms));
            time::timeout(deadline_ms.saturating_sub(time::now_ms()), moved).await;
        }
    }

    /// The answer as it comes. The question goes on if the receiver is dropped, as in a reload.
    pub async fn ask(&self, question: Question) -> Result<mpsc::UnboundedReceiver<AnswerEvent>, Problem> {
        self.stopped().await;
        self.step(|State { broker, conversation, .. }, _| {
            let text = prompt::question(&self.title, &question, &conversation.unseen_by_session());
            if broker.ask(text, question.busy_policy) {
                Ok(conversation.begin(question))
            } else {
                Err(Code::AskInFlight.into())
            }
        })
    }

    pub async fn stop(&self) {
        self.step(|state, now_ms| state.broker.stop(now_ms));
        self.stopped().await;
    }

    async fn stopped(&self) {
        self.state.until(|state| !state.broker.is_stopping()).await;
    }

    pub fn close(&self) {
        self.step(|state, _| state.broker.close());
    }

    /// Waits until there is something to tell a page that was last told `shown`.
    pub async fn update(&self, shown: &mut Option<Shown>) -> Update {
        let (now_shown, update) = self
            .state
            .find(|State { broker, conversation, .. }| {
                let (status, can_interrupt) = (broker.status(), broker.can_interrupt());
                let current = Shown(conversation.revision(), status, can_interrupt);
                (*shown != Some(current)).then(|| {
                    let changed = conversation.changed_since(shown.map_or(0, |shown| shown.0));
                    (current, Update { status, can_interrupt, ids: conversation.ids(), changed })
                })
            })
            .await;
        *shown = Some(now_shown);
        update
    }

    pub async fn long_poll(&self, poll: &Poll) -> Reply {
        let number = self.step(|state, now_ms| state.broker.open_poll(poll, now_ms));
        let _open = OnDrop(|| self.step(|state, now_ms| state.broker.end_poll(number, now_ms)));
        let has_reply = self.state.until(|State { broker, .. }| {
            broker.is_closed() || broker.is_superseded(number) || broker.has_due(time::now_ms())
        });
        race(has_reply, time::sleep(poll.wait_ms())).await;
        self.step(|State { broker, .. }, now_ms| {
            let superseded = broker.is_superseded(number);
            let commands = if superseded { Vec::new() } else { broker.take_due(now_ms).into_iter().collect() };
            Reply { commands, features: vec![TAKEN_OVER.into()], closing: broker.is_closed(), superseded }
        })
    }

    /// False if an event is about a question that is no longer wanted.
    pub fn receive(&self, events: Vec<BridgeEvent>) -> bool {
        self.step(|state, now_ms| state.broker.receive(events, now_ms))
    }
}

/// The conversation's revision, the status, and whether the session can be interrupted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shown(u64, super::api::Availability, bool);

/// In one process the bridge is two calls.
#[async_trait(?Send)]
impl BridgeTransport for Hub {
    async fn poll(&self, poll: &Poll) -> Result<Reply> {
        Ok(self.long_poll(poll).await)
    }

    async fn send(&self, events: &[BridgeEvent]) -> Result<bool> {
        Ok(self.receive(events.to_vec()))
    }
}
