//! Each half of the bridge against a peer that says anything, in any order.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, from_value, json};

use super::broker::{AnswerUpdate, Broker};
use super::protocol::{BridgeEvent, ErrorCode, LONGEST_POLL_MS, Modes, Poll, Progress};
use super::responder::Responder;
use crate::ask::api::BusyPolicy;
use crate::testing::seeded;

/// An object with most of the fields of every message, some of them of the wrong type.
fn message() -> impl Strategy<Value = Value> {
    let field = |name: &'static str, plausible: Value| {
        let wrong = vec![json!(null), json!(-1), json!(1e300), json!("é\u{0}"), json!([[]]), json!({})];
        let value = prop_oneof![30 => select(plausible.as_array().unwrap().clone()), 1 => select(wrong)];
        prop::option::weighted(0.9, value.prop_map(move |value| (name.to_owned(), value)))
    };
    let types = ["status", "started", "delta", "tool", "done", "error", "interrupted", "ask", "cancel", "interrupt"];
    let fields = vec![
        field("type", json!(types)),
        field("askId", json!(["r-1", "r-2", "r-3", ""])),
        field("interruptId", json!(["r-1", "r-2"])),
        field("status", json!(["ready", "ready", "busy", "blocked", "gone"])),
        field("code", json!(["busy", "gone", "aborted", "taken_over"])),
        field("mode", json!(["turn", "transient"])),
        field("modes", json!([{}, { "turn": true }, { "transient": true }])),
        field("waitMs", json!([0, 0.5, 1e18])),
        field("ok", json!([true, false])),
        field("text", json!(["", "문"])),
        field("name", json!(["read"])),
        field("message", json!([" ", "why"])),
    ];
    fields.prop_map(|fields| Value::Object(fields.into_iter().flatten().collect()))
}

fn moves() -> impl Strategy<Value = Vec<(u8, Value, u64)>> {
    prop::collection::vec((0..6u8, message(), select(vec![0, 1, 300, 6_000, 40_000])), 0..30)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_server_ends_each_question_exactly_once(moves in moves()) {
        let (mut broker, mut now, mut open) = (Broker::new("r".into(), Modes::BOTH, 0), 0, 0);
        let ended = |updates: Vec<AnswerUpdate>| updates.iter().filter(|updates| matches!(updates, AnswerUpdate::Ended(_))).count() as i32;
        for (kind, message, pause) in moves {
            match (kind, from_value::<Poll>(message.clone()), from_value(message)) {
                (0, ..) => open += i32::from(broker.ask("why?".into(), Some(BusyPolicy::Interrupt))),
                (1, ..) => broker.stop(now),
                (2, Ok(poll), _) => {
                    prop_assert!(poll.wait_ms() <= LONGEST_POLL_MS);
                    let number = broker.open_poll(&poll, now);
                    broker.take_due(now);
                    broker.end_poll(number, now);
                }
                (_, _, Ok(event)) => _ = broker.receive(vec![event], now),
                _ => {}
            }
            now += pause;
            open -= ended(broker.advance(now));
            prop_assert!(matches!(open, 0 | 1));
        }
        prop_assert_eq!(ended(broker.advance(now + 60_000)), open);
    }

    #[test]
    fn the_host_starts_no_question_twice(moves in moves()) {
        let (mut responder, mut started) = (Responder::default(), Vec::new());
        for (kind, message, _) in moves {
            match kind {
                0 => responder.finish(Err(ErrorCode::TakenOver.into())),
                1 => responder.progress(Progress::Text("문".into())),
                _ => responder.receive(from_value(json!({ "commands": [message] })).unwrap_or_default()),
            }
            while responder.has_events() {
                let batch = responder.take_batch();
                prop_assert!(!batch.is_empty());
                for event in batch.into_iter().filter(|event| matches!(event, BridgeEvent::Started { .. })) {
                    prop_assert!(!started.contains(&event));
                    started.push(event);
                }
            }
        }
    }
}
