//! The real broker and responder, joined by a network that loses, repeats and delays messages.
//! A seed decides everything, so a failure names the seed that repeats it.

use std::collections::BTreeMap;

use super::broker::{AnswerUpdate, Broker};
use super::protocol::*;
use super::responder::{Responder, backoff_ms};
use crate::ask::api::{BusyPolicy, Code, Problem};

const TICK_MS: u64 = 50;
const POLL_MS: u64 = 3_000;
const REQUEST_TIMEOUT_MS: u64 = POLL_MS + 2_000;
/// Longer than every limit of the protocol's together.
const ENDS_WITHIN_MS: u64 = 300_000;
const QUESTIONS: usize = 8;

struct Rng(u64);

impl Rng {
    /// SplitMix64.
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % limit
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }
}

#[derive(Clone)]
enum Datagram {
    Poll(Availability),
    Reply(Reply),
    Events { number: u64, events: Vec<BridgeEvent> },
    Receipt { number: u64, is_current: bool },
}

/// One of the host's two request loops.
#[derive(Default)]
struct Requests {
    /// When the request in flight counts as failed.
    timeout_ms: Option<u64>,
    not_before_ms: u64,
    failures: u32,
    has_given_up: bool,
}

impl Requests {
    fn may_send(&mut self, now_ms: u64) -> bool {
        if self.timeout_ms.take_if(|timeout_ms| *timeout_ms <= now_ms).is_some() {
            self.failures += 1;
            self.has_given_up = backoff_ms(self.failures).is_none();
            self.not_before_ms = now_ms + backoff_ms(self.failures).unwrap_or_default();
        }
        let may_send = self.timeout_ms.is_none() && self.not_before_ms <= now_ms;
        if may_send {
            self.timeout_ms = Some(now_ms + REQUEST_TIMEOUT_MS);
        }
        may_send
    }
}

struct Simulation {
    rng: Rng,
    /// Of a hundred packets, how many are lost; as many again are repeated, and as many are late.
    fault_percent: u64,
    now_ms: u64,
    network: Vec<(u64, Datagram)>,
    broker: Broker,
    open_poll: Option<(u64, u64)>,
    responder: Responder,
    polls: Requests,
    sends: Requests,
    batch: (u64, Vec<BridgeEvent>),
    host_dies_ms: u64,
    /// The session is in someone else's turn until then.
    busy_until_ms: u64,
    reported: Availability,
    /// When the running question's answer is complete.
    answering_until_ms: Option<u64>,
    /// How often each question has reached the model.
    runs: BTreeMap<String, u32>,
}

impl Simulation {
    fn new(seed: u64, fault_percent: u64) -> Self {
        let mut rng = Rng(seed);
        Self {
            host_dies_ms: if fault_percent > 0 && rng.one_in(5) { rng.below(60_000) } else { u64::MAX },
            rng,
            fault_percent,
            now_ms: 0,
            network: Vec::new(),
            broker: Broker::new("r".into(), Modes::BOTH, 0),
            open_poll: None,
            responder: Responder::default(),
            polls: Requests::default(),
            sends: Requests::default(),
            batch: (0, Vec::new()),
            busy_until_ms: 0,
            reported: Availability::Ready,
            answering_until_ms: None,
            runs: BTreeMap::new(),
        }
    }

    fn send(&mut self, packet: Datagram) {
        let roll = self.rng.below(100);
        for _ in 0..if roll < self.fault_percent { 0 } else { 1 + u64::from(roll < 2 * self.fault_percent) } {
            let delay_ms = if self.rng.below(100) < self.fault_percent { self.rng.below(20_000) } else { 0 };
            self.network.push((self.now_ms + delay_ms, packet.clone()));
        }
    }

    fn tick(&mut self) -> Vec<AnswerUpdate> {
        self.now_ms += TICK_MS;
        let now_ms = self.now_ms;
        let arrived: Vec<_> = self.network.extract_if(.., |(at_ms, _)| *at_ms <= now_ms).collect();
        arrived.into_iter().for_each(|(_, packet)| self.arrive(packet));
        if now_ms < self.host_dies_ms && !self.polls.has_given_up && !self.sends.has_given_up {
            self.run_session();
            self.run_host();
        }
        let updates = self.broker.advance(now_ms);
        if let Some((poll, _)) =
            self.open_poll.take_if(|(_, until_ms)| *until_ms <= now_ms || self.broker.has_due(now_ms))
        {
            let commands = self.broker.take_due(now_ms).into_iter().collect();
            self.broker.end_poll(poll, now_ms);
            self.send(Datagram::Reply(Reply { commands, ..Reply::default() }));
        }
        updates
    }

    fn arrive(&mut self, packet: Datagram) {
        match packet {
            Datagram::Poll(status) => {
                let poll = self.broker.open_poll(&Poll { status: Some(status), ..Poll::default() }, self.now_ms);
                self.open_poll = Some((poll, self.now_ms + POLL_MS));
            }
            // Even a reply to a poll that was given up is obeyed, which is worse than HTTP allows.
            Datagram::Reply(reply) => {
                self.polls = Requests { has_given_up: self.polls.has_given_up, ..Requests::default() };
                self.responder.receive(reply);
            }
            Datagram::Events { number, events } => {
                let is_current = self.broker.receive(events, self.now_ms);
                self.send(Datagram::Receipt { number, is_current });
            }
            Datagram::Receipt { number, is_current } if number == self.batch.0 && !self.sends.has_given_up => {
                let (_, batch) = std::mem::replace(&mut self.batch, (number + 1, Vec::new()));
                self.sends = Requests::default();
                if !is_current {
                    self.responder.refused(&batch);
                }
            }
            Datagram::Receipt { .. } => {}
        }
    }

    fn status(&self) -> Availability {
        if self.now_ms < self.busy_until_ms { Availability::Busy } else { Availability::Ready }
    }

    fn run_host(&mut self) {
        if self.reported != self.status() {
            self.reported = self.status();
            self.responder.report(self.status());
        }
        if self.polls.may_send(self.now_ms) {
            self.send(Datagram::Poll(self.status()));
        }
        if self.batch.1.is_empty() {
            self.batch.1 = self.responder.take_batch();
        }
        if !self.batch.1.is_empty() && self.sends.may_send(self.now_ms) {
            self.send(Datagram::Events { number: self.batch.0, events: self.batch.1.clone() });
        }
    }

    fn run_session(&mut self) {
        if let Some(id) = self.responder.interrupt().cloned() {
            self.busy_until_ms = 0;
            self.responder.interrupted(id, Ok(()));
        }
        let Some(Ask { text, .. }) = self.responder.current().cloned() else {
            if self.rng.one_in(150) {
                self.busy_until_ms = self.now_ms + self.rng.below(5_000);
            }
            return;
        };
        let result = match self.answering_until_ms {
            _ if self.responder.must_stop() => Err(ErrorCode::Aborted.into()),
            None if self.status() == Availability::Busy => Err(ErrorCode::Busy.into()),
            None => {
                *self.runs.entry(text).or_default() += 1;
                self.answering_until_ms = Some(self.now_ms + self.rng.below(3_000));
                return;
            }
            Some(until_ms) if self.now_ms < until_ms => return self.responder.progress(Progress::Text(".".into())),
            Some(_) => Ok(format!("The answer to {text}")),
        };
        self.answering_until_ms = None;
        self.responder.finish(result);
    }

    /// Asks, perhaps presses Stop, and waits for the end.
    fn question(&mut self, text: &str, seed: u64) -> Result<String, Problem> {
        let policy = [None, Some(BusyPolicy::Wait), Some(BusyPolicy::Interrupt)][self.rng.below(3) as usize];
        let stop_ms = self.rng.one_in(4).then(|| self.now_ms + TICK_MS * self.rng.below(40));
        assert!(self.broker.ask(text.into(), policy), "seed {seed}: the slot was not free for {text}");
        let limit_ms = self.now_ms + ENDS_WITHIN_MS;
        while self.now_ms < limit_ms {
            if stop_ms == Some(self.now_ms) {
                self.broker.stop(self.now_ms);
            }
            if let Some(AnswerUpdate::Ended(result)) = self.tick().pop() {
                return result;
            }
        }
        panic!("seed {seed}: {text} never ended");
    }
}

/// How the questions ended: answered, stopped, or by their code.
fn simulate(seeds: std::ops::Range<u64>, fault_percent: u64) -> BTreeMap<String, u32> {
    let mut endings = BTreeMap::new();
    for seed in seeds {
        let mut simulation = Simulation::new(seed, fault_percent);
        for text in (0..QUESTIONS).map(|number| format!("question {number}")) {
            let result = simulation.question(&text, seed);
            if let Ok(answer) = &result {
                assert_eq!(*answer, format!("The answer to {text}"), "seed {seed}");
            }
            let ending = result.map_or_else(|problem| format!("{:?}", problem.code), |_| "answered".into());
            *endings.entry(ending).or_default() += 1;
        }
        // What is still on its way must not start or end anything.
        assert!((0..600).all(|_| simulation.tick().is_empty()), "seed {seed}: news without a question");
        assert!(simulation.runs.values().all(|&runs| runs == 1), "seed {seed}: {:?}", simulation.runs);
    }
    endings
}

#[test]
fn each_question_runs_at_most_once_and_always_ends() {
    for fault_percent in [5, 15, 30] {
        let endings = simulate(fault_percent * 1_000..fault_percent * 1_000 + 400, fault_percent);
        let reached = |code: Option<Code>| endings.contains_key(&format!("{code:?}"));
        assert!([None, Some(Code::AgentBusy), Some(Code::SessionGone)].into_iter().all(reached), "{endings:?}");
        assert!(endings["answered"] > 400, "{endings:?}");
    }
}

#[test]
fn on_a_sound_network_only_stop_and_busy_keep_an_answer_away() {
    let endings = simulate(0..200, 0);
    assert_eq!(endings.keys().collect::<Vec<_>>(), ["None", "Some(AgentBusy)", "answered"]);
}
