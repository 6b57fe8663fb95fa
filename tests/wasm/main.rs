//! Start-up, as wasm in Node, against a fake host: the probe, the list shapes and the reclaim.
#![cfg(target_arch = "wasm32")]

use std::cell::RefCell;
use std::rc::Rc;

use futures::channel::oneshot;
use serde_json::{Value, json};
use signoff::commands::reclaim::MAX_RECLAIMS;
use signoff::host::opencode2::front::{self, Front, Wiring};
use signoff::host::opencode2::read;
use signoff::sys::js::Js;
use signoff::sys::time;
use wasm_bindgen_test::wasm_bindgen_test;

fn fake_host(behaviour: Value) -> Js {
    Js(js_sys::eval(include_str!("fake-host.js")).unwrap()).invoke(&[behaviour.into()]).unwrap()
}

/// Its length, and what ends it.
type Sleep = (u64, oneshot::Sender<()>);

/// The plugin in a fake host, on a clock that moves only when told to.
struct Started {
    host: Js,
    sleeps: Rc<RefCell<Vec<Sleep>>>,
    warnings: Rc<RefCell<Vec<String>>>,
    front: Option<Front>,
}

/// All of the fake host's work is microtasks, so one turn of the event loop finishes it.
async fn settle() {
    time::sleep(0).await;
}

impl Started {
    async fn new(behaviour: Value) -> Self {
        let mut started =
            Self { host: fake_host(behaviour), sleeps: Rc::default(), warnings: Rc::default(), front: None };
        let (sleeps, warnings) = (started.sleeps.clone(), started.warnings.clone());
        let wiring = Wiring {
            engine: Js::function(|_| Js::UNDEFINED),
            shared: Js::object(&[]),
            manifest: signoff::app::manifest,
            sleep: Box::new(move |ms| {
                let (wake, woken) = oneshot::channel();
                sleeps.borrow_mut().push((ms, wake));
                Box::pin(async { woken.await.unwrap() })
            }),
            warn: Rc::new(move |warning| warnings.borrow_mut().push(warning)),
        };
        started.front = Some(front::setup(started.host.get("ctx"), wiring).await);
        settle().await;
        started
    }

    /// Ends the pending sleep and returns its length, or `None` if the loop has stopped.
    async fn tick(&self) -> Option<u64> {
        let (ms, wake) = self.sleeps.borrow_mut().pop()?;
        wake.send(()).ok()?;
        settle().await;
        Some(ms)
    }

    async fn run_out(&self) -> Vec<u64> {
        let mut pauses = Vec::new();
        while let Some(ms) = self.tick().await {
            pauses.push(ms);
        }
        pauses
    }

    async fn have(&self, action: &str) {
        self.host.call(action, &[]).unwrap();
        settle().await;
    }

    fn owner(&self, name: &str) -> String {
        self.host.call("owner", &[name.into()]).unwrap().string().unwrap_or_else(|| "nobody".into())
    }

    fn count(&self, counter: &str) -> u32 {
        self.host.call(counter, &[]).unwrap_or_else(|_| self.host.get(counter)).number().unwrap() as u32
    }

    fn warned_of(&self, text: &str) -> bool {
        self.warnings.borrow().iter().any(|warning| warning.contains(text))
    }
}

#[wasm_bindgen_test]
async fn with_no_stubs_the_commands_are_added_once_and_four_ticks_pass() {
    let plugin = Started::new(json!({})).await;
    assert_eq!(plugin.run_out().await, [300, 1200, 4000, 10_000]);
    assert_eq!([plugin.owner("signoff-review"), plugin.owner("plannotator-annotate")], ["plugin"; 2]);
    assert_eq!((plugin.count("transformCount"), plugin.count("reloads")), (1, 0));
}

#[wasm_bindgen_test]
async fn an_old_draft_is_left_alone() {
    let plugin = Started::new(json!({ "draft": "old" })).await;
    plugin.run_out().await;
    assert_eq!(plugin.owner("signoff-review"), "nobody");
    assert!(!plugin.host.get("disabled").is_true() && !plugin.host.get("touchedOldDraft").is_true());
    assert_eq!((plugin.count("transformCount"), plugin.count("reloads")), (1, 0));
}

#[wasm_bindgen_test]
async fn a_draft_that_throws_does_not_disable_the_plugin() {
    let plugin = Started::new(json!({ "draft": "throwing" })).await;
    assert_eq!(plugin.owner("signoff-review"), "nobody");
    assert!(!plugin.host.get("disabled").is_true());
}

#[wasm_bindgen_test]
async fn a_missing_or_rejecting_transform_does_not_fail_setup() {
    for transform in ["missing", "rejects"] {
        let plugin = Started::new(json!({ "transform": transform })).await;
        assert_eq!(plugin.run_out().await.len(), 4);
        assert_eq!(plugin.count("reloads"), 0);
    }
}

#[wasm_bindgen_test]
async fn without_events_the_ticks_win_the_names_back_and_then_stop() {
    for lists in ["wrapped", "bare"] {
        let plugin = Started::new(json!({ "events": false, "lists": lists })).await;
        plugin.tick().await;
        plugin.have("loadStubs").await;
        assert_eq!(plugin.owner("signoff-review"), "stub");

        plugin.tick().await;
        assert_eq!([plugin.owner("signoff-review"), plugin.owner("plannotator-last")], ["plugin"; 2], "{lists}");
        assert_eq!(plugin.owner("review-pr"), "stub", "we ship no stub of that name, so it is the user's");
        plugin.have("reloadConfig").await;
        assert_eq!(plugin.owner("signoff-review"), "plugin");
        assert_eq!(plugin.run_out().await, [4000], "ownership has outlived a reclaim");
        assert_eq!(plugin.count("reloads"), 1);
    }
}

#[wasm_bindgen_test]
async fn stubs_that_load_after_the_last_tick_are_noticed_by_their_event() {
    let plugin = Started::new(json!({})).await;
    plugin.run_out().await;
    plugin.have("loadStubs").await;
    assert_eq!((plugin.owner("signoff-review").as_str(), plugin.count("reloads")), ("plugin", 1));
}

#[wasm_bindgen_test]
async fn a_fight_with_another_plugin_ends_and_leaves_no_pile_of_transforms() {
    let plugin = Started::new(json!({})).await;
    plugin.host.set("hasRival", true);
    plugin.have("loadStubs").await;
    plugin.run_out().await;
    plugin.have("reloadConfig").await;
    assert_eq!(plugin.count("reloads"), MAX_RECLAIMS);
    let rivals = 1 + MAX_RECLAIMS;
    assert_eq!(plugin.count("transformCount") - rivals, 2, "the first registration and the last reclaim");
    assert!(plugin.warned_of("keeps taking /signoff-review"));
}

#[wasm_bindgen_test]
async fn an_unreadable_command_list_is_reported_and_is_no_reason_to_reclaim() {
    let plugin = Started::new(json!({ "lists": "unreadable", "events": false })).await;
    assert_eq!(plugin.run_out().await, [300]);
    assert_eq!(plugin.count("reloads"), 0);
    assert!(plugin.warned_of("command list could not be read"));
}

#[wasm_bindgen_test]
async fn cleanup_ends_the_ticks_and_the_listening() {
    let mut plugin = Started::new(json!({})).await;
    plugin.front.take();
    settle().await;
    let listings = plugin.count("listings");
    plugin.have("loadStubs").await;
    assert_eq!((plugin.tick().await, plugin.count("listings")), (None, listings));
}

#[wasm_bindgen_test]
async fn agents_are_read_in_both_shapes_and_an_unreadable_list_is_an_error() {
    for lists in ["wrapped", "bare"] {
        let agents = read::agents(&fake_host(json!({ "lists": lists })).get("ctx")).await.unwrap();
        let found: Vec<_> = agents.iter().map(|agent| (agent.name.as_str(), agent.subagent_only)).collect();
        assert_eq!(found, [("build", false), ("explore", true)]);
    }
    let error = read::agents(&fake_host(json!({ "lists": "unreadable" })).get("ctx")).await.unwrap_err();
    assert!(error.to_string().contains("agent list could not be read"));
}
