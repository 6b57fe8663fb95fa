use super::*;

/// A broker whose host has an open poll, and a question asked at time 0.
fn asked(status: Availability, modes: Modes, policy: Option<BusyPolicy>) -> (Broker, Vec<AnswerUpdate>) {
    let mut broker = Broker::new("r".into(), modes, 0);
    broker.open_poll(&Poll { status: Some(status), ..Poll::default() }, 0);
    assert!(broker.ask("why?".into(), policy));
    let updates = broker.advance(0);
    (broker, updates)
}

fn running() -> Broker {
    let (mut broker, _) = asked(Availability::Ready, Modes::BOTH, None);
    assert!(broker.receive(vec![BridgeEvent::Started { ask_id: "r-1".into() }], 0));
    broker
}

fn failed(code: Code) -> Vec<AnswerUpdate> {
    vec![AnswerUpdate::Ended(Err(code.into()))]
}

fn error(id: &str, code: ErrorCode) -> Vec<BridgeEvent> {
    vec![BridgeEvent::Error { ask_id: id.into(), code, message: None }]
}

const READY: BridgeEvent = BridgeEvent::Status { status: Availability::Ready };

#[test]
fn the_mode_follows_the_status_and_what_is_offered() {
    let (turn, transient) = (Modes { turn: true, transient: false }, Modes { turn: false, transient: true });
    assert_eq!(asked(Availability::Ready, Modes::BOTH, None).1, [AnswerUpdate::Asked(Mode::Turn)]);
    assert_eq!(
        asked(Availability::Blocked, Modes::BOTH, Some(BusyPolicy::Interrupt)).1,
        [AnswerUpdate::Asked(Mode::Transient)]
    );
    assert_eq!(asked(Availability::Busy, transient, None).1, [AnswerUpdate::Asked(Mode::Transient)]);
    assert_eq!(asked(Availability::Blocked, turn, None).1, failed(Code::SessionBlocked));
    assert_eq!(asked(Availability::Busy, Modes::BOTH, None).1, failed(Code::AgentBusy));
    assert_eq!(asked(Availability::Gone, Modes::BOTH, None).1, failed(Code::SessionGone));
}

#[test]
fn the_mode_is_not_chosen_before_the_host_has_spoken() {
    let mut broker = Broker::new("r".into(), Modes::BOTH, 0);
    broker.ask("why?".into(), None);
    assert_eq!(broker.advance(0), []);
    broker.open_poll(&Poll { status: Some(Availability::Blocked), ..Poll::default() }, 9);
    assert_eq!(broker.advance(9), [AnswerUpdate::Asked(Mode::Transient)]);
}

#[test]
fn a_command_is_sent_every_five_seconds_until_it_is_acknowledged() {
    let (mut broker, _) = asked(Availability::Ready, Modes::BOTH, None);
    let first = broker.take_due(0).unwrap();
    assert_eq!((broker.take_due(4_999), broker.deadline(0)), (None, Some(5_000)));
    assert_eq!(broker.take_due(5_000), Some(first));
    broker.receive(vec![BridgeEvent::Tool { ask_id: "r-1".into(), name: "read".into() }], 5_001);
    assert_eq!(broker.take_due(99_000), None);
    assert!(!broker.ask("and?".into(), None));
}

#[test]
fn a_stale_event_is_refused_and_the_rest_apply() {
    let mut broker = running();
    let done = |id: &str| BridgeEvent::Done { ask_id: id.into(), answer: id.into() };
    assert!(!broker.receive(vec![done("r-0"), done("r-1")], 1));
    assert_eq!(broker.advance(1), [AnswerUpdate::Ended(Ok("r-1".into()))]);
}

#[test]
fn stop_drops_what_was_not_acknowledged_and_cancels_what_was() {
    let stopped = [AnswerUpdate::Ended(Err(Problem::of(None)))];
    let (mut broker, _) = asked(Availability::Ready, Modes::BOTH, None);
    broker.stop(1);
    assert_eq!((broker.advance(1), broker.take_due(1)), (stopped.to_vec(), None));

    let mut broker = running();
    broker.stop(1);
    assert_eq!(broker.advance(1), [AnswerUpdate::Stopping]);
    assert!(broker.receive(vec![BridgeEvent::Delta { ask_id: "r-1".into(), text: "late".into() }], 2));
    assert_eq!(broker.take_due(2), Some(BridgeCommand::Cancel { ask_id: "r-1".into() }));
    assert_eq!(broker.advance(15_000), []);
    assert_eq!(broker.advance(15_001), stopped);
}

#[test]
fn one_turn_is_interrupted_and_then_the_question_waits() {
    let (mut broker, _) = asked(Availability::Busy, Modes::BOTH, Some(BusyPolicy::Interrupt));
    assert_eq!(broker.take_due(0), Some(BridgeCommand::Interrupt { interrupt_id: "r-1".into() }));
    broker.receive(vec![BridgeEvent::Interrupted { interrupt_id: "r-1".into(), ok: true, message: None }], 1);
    assert_eq!((broker.advance(20_000), broker.take_due(20_000)), (vec![], None));
    broker.receive(vec![READY], 20_001);
    assert_eq!(broker.advance(20_001), [AnswerUpdate::Asked(Mode::Turn)]);
}

#[test]
fn an_interrupt_fails_when_it_is_unanswered_or_not_offered() {
    let (mut broker, _) = asked(Availability::Busy, Modes::BOTH, Some(BusyPolicy::Interrupt));
    assert_eq!(broker.advance(15_000), [AnswerUpdate::Ended(Err(not_interrupted("It did not answer.")))]);
    broker.open_poll(&Poll { interruptible: Some(false), ..Poll::default() }, 15_000);
    broker.ask("why?".into(), Some(BusyPolicy::Interrupt));
    assert_eq!(broker.advance(15_000), failed(Code::AgentBusy));
}

#[test]
fn a_question_that_may_wait_outlives_a_late_busy() {
    let (mut broker, _) = asked(Availability::Ready, Modes::BOTH, Some(BusyPolicy::Wait));
    broker.receive(error("r-1", ErrorCode::Busy), 10);
    assert_eq!((broker.advance(10), broker.deadline(10)), (vec![AnswerUpdate::Waiting], Some(260)));
    assert_eq!(broker.advance(260), [AnswerUpdate::Asked(Mode::Turn)]);

    let mut broker = running();
    broker.receive(error("r-1", ErrorCode::Busy), 10);
    assert_eq!(broker.advance(10), failed(Code::AgentBusy));
}

#[test]
fn a_host_is_gone_after_thirty_silent_seconds_and_may_come_back() {
    let mut broker = running();
    assert_eq!(broker.advance(100_000), [], "an open poll is a sign of life");
    broker.end_poll(1, 100_000);
    assert_eq!(broker.advance(129_999), []);
    assert_eq!(broker.advance(130_000), failed(Code::SessionGone));
    broker.open_poll(&Poll::default(), 140_000);
    assert_eq!(broker.status(), Availability::Ready);
}

#[test]
fn the_end_of_a_superseded_poll_leaves_the_new_one_open() {
    let mut broker = running();
    let second = broker.open_poll(&Poll::default(), 1);
    assert!(broker.is_superseded(1) && !broker.is_superseded(second));
    broker.end_poll(1, 1);
    assert_eq!(broker.advance(100_000), []);
}

#[test]
fn closing_neither_cancels_nor_refuses() {
    let mut broker = running();
    broker.close();
    assert!(matches!(broker.advance(1)[..], [AnswerUpdate::Ended(Err(Problem { code: None, .. }))]));
    assert_eq!(broker.take_due(1), None);
    assert!(broker.receive(vec![BridgeEvent::Delta { ask_id: "r-1".into(), text: "more".into() }], 2));
}
