use serde_json::json;

use super::*;
use crate::host::ToolUse;
use crate::model::Activity;

fn id(origin: Option<Origin>) -> String {
    origin.map_or("msg_user".into(), |origin| origin.id(1, &[0; 9]))
}

fn turn(origin: Option<Origin>, prompt: &str, answer: &str, outcome: TurnOutcome) -> Vec<EventKind> {
    vec![
        EventKind::Enqueued { id: id(origin), text: Some(prompt.into()) },
        EventKind::Started,
        EventKind::Delivered { id: id(origin) },
        EventKind::StepStarted { agent: "build".into(), model: None },
        EventKind::TextEnded { text: answer.into() },
        EventKind::Ended(outcome),
    ]
}

fn call(name: &str, input: Value, failed: bool, metadata: Value) -> Vec<EventKind> {
    vec![
        EventKind::ToolStarted { id: "call".into(), name: name.into() },
        EventKind::ToolCalled { id: "call".into(), input },
        EventKind::ToolEnded { id: "call".into(), failed, metadata },
    ]
}

fn shell(command: &str, exit: i32) -> Vec<EventKind> {
    call("shell", json!({ "command": command }), false, json!({ "exit": exit }))
}

fn watch(events: &[Vec<EventKind>]) -> Activity {
    let mut observer = Observer::default();
    events.iter().flatten().flat_map(|event| observer.observe(event).facts).collect()
}

fn commands(activity: &Activity) -> Vec<(&str, bool)> {
    activity.commands.iter().map(|ran| (ran.command.as_str(), ran.failed)).collect()
}

#[test]
fn three_edits_of_one_file_and_a_patch_are_two_files_and_an_echo_is_no_command() {
    let edit = || call("edit", json!({ "path": "src/a.ts" }), false, Value::Null);
    let patch = "*** Begin Patch\n*** Update File: src/b.ts\n@@\n+*** Add File: not/this\n*** End Patch";
    let patch = call("patch", json!({ "patchText": patch }), false, Value::Null);
    let refused = call("write", json!({ "path": "refused.ts" }), true, Value::Null);
    let activity = watch(&[edit(), edit(), patch, edit(), refused, shell("echo make", 0)]);
    assert_eq!(activity.edited.latest_first(), ["src/a.ts", "src/b.ts"]);
    assert_eq!(activity.commands, []);
}

#[test]
fn secrets_in_commands_never_reach_the_ledger_and_a_failure_is_marked() {
    let activity = watch(&[shell("docker login -p hunter2", 0), shell("TOKEN=abc npm publish", 1)]);
    assert_eq!(commands(&activity), [("docker login -p [masked]", false), ("TOKEN=[masked] npm publish", true)]);
}

#[test]
fn our_prompts_are_not_requests_and_a_question_leaves_the_ending_alone() {
    let activity = watch(&[
        turn(None, "fix the parser", "Fixed.", TurnOutcome::Succeeded),
        turn(Some(Origin::Check), "The check failed", "Fixed again.", TurnOutcome::Succeeded),
        turn(Some(Origin::Ask), "why?", "Because.", TurnOutcome::Interrupted),
    ]);
    assert_eq!(activity.last_request.as_deref(), Some("fix the parser"));
    assert_eq!((activity.closing_words.as_deref(), activity.stage), (Some("Fixed again."), Stage::Succeeded));
}

#[test]
fn a_compaction_does_not_hide_the_error_before_it() {
    let failed = turn(None, "go", "", TurnOutcome::Failed { message: "usage limit".into() });
    let compaction = vec![
        EventKind::Started,
        EventKind::Delivered { id: id(None) },
        EventKind::Compacting,
        EventKind::Ended(TurnOutcome::Succeeded),
    ];
    assert_eq!(watch(&[failed, compaction]).stage, Stage::Failed("usage limit".into()));
}

#[test]
fn idle_ends_a_turn_unless_it_has_ended() {
    let ends = |events: Vec<EventKind>| {
        let mut observer = Observer::default();
        let ends = events.iter().map(|event| observer.observe(event)).filter(|observed| observed.ends_turn);
        ends.map(|observed| observed.needs_recall).collect::<Vec<_>>()
    };
    let mut events = turn(None, "go", "ok", TurnOutcome::Succeeded);
    events.push(EventKind::Idle);
    assert_eq!(ends(events.clone()), [false]);
    events[5] = EventKind::Idle;
    assert_eq!(ends(events), [false]);
    assert_eq!(ends(vec![EventKind::Idle, EventKind::Idle]), [true, true]);
}

#[test]
fn a_transcript_gives_the_same_facts_as_its_events() {
    let message = |role, origin, text: &str, tools| Message {
        id: id(origin),
        created_ms: 0,
        role,
        text: text.into(),
        agent: None,
        model: None,
        tools,
    };
    let (input, metadata) = (json!({ "command": "make" }), json!({ "exit": 2 }));
    let make = ToolUse { id: "call".into(), name: "bash".into(), input, metadata, failed: false };
    let messages = [
        message(Role::User, None, "first", vec![]),
        message(Role::Assistant, None, "one", vec![make]),
        message(Role::User, None, "second", vec![]),
        message(Role::User, Some(Origin::Feedback), "rename it", vec![]),
        message(Role::Assistant, None, "two", vec![]),
        message(Role::User, Some(Origin::Ask), "why?", vec![]),
        message(Role::Assistant, None, "because", vec![]),
    ];
    let mut recall = Recall::default();
    let facts: Vec<Fact> = messages.iter().flat_map(|message| recall.read(message)).collect();
    let recalled: Activity = facts.into_iter().chain(recall.finish()).collect();
    let watched = watch(&[
        turn(None, "first", "one", TurnOutcome::Succeeded),
        shell("make", 2),
        turn(None, "second", "", TurnOutcome::Succeeded),
        turn(Some(Origin::Feedback), "rename it", "two", TurnOutcome::Succeeded),
        turn(Some(Origin::Ask), "why?", "because", TurnOutcome::Succeeded),
    ]);
    assert_eq!(recalled, Activity { stage: Stage::Idle, ..watched });
    assert_eq!((recalled.first_request.as_deref(), commands(&recalled)), (Some("first"), vec![("make", true)]));
}
