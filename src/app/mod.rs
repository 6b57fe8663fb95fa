//! Wires the features to the host.

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;

use crate::feature::Services;
use crate::host::{
    CommandCall, Effect, Event, EventKind, Host, Idle, IncomingPrompt, Level, Manifest, ModelRequest, Origin,
    PermissionRequest, Plugin, ToolCall,
};
use crate::model::SessionId;
use crate::options::Options;
use crate::storage::prune;
use crate::sys::task::Task;
use crate::sys::{env, time};
use crate::{Result, check, handoff, plan, pr, review, runtime};

/// `opencode run` kills its server three seconds after asking it to stop.
const SHUTDOWN_MS: u64 = 2500;
/// Of that, a decision on its way gets this much first, so that the last handoff has it.
const DECISION_MS: u64 = 700;

/// What the features register at start-up, beside the commands.
pub fn manifest(options: &Options) -> Manifest {
    let mut manifest = pr::manifest(options);
    manifest.tools.extend(plan::tool(options));
    manifest
}

async fn keep_pruning() {
    loop {
        crate::session::prune::sessions().await;
        handoff::prune().await;
        review::prune().await;
        time::sleep(prune::DAY_MS).await;
    }
}

pub struct App {
    services: Rc<Services>,
    reviews: Rc<review::ReviewRegistry>,
    /// Asked in order, so `pr` sees a pull request's URL before `review` does.
    features: Vec<Rc<dyn Plugin>>,
    unreported_mistakes: RefCell<Vec<String>>,
    _pruning: Task,
}

impl App {
    pub fn new(host: Rc<dyn Host>, options: Options) -> Self {
        let unreported_mistakes = RefCell::new(options.mistakes.clone());
        let services = Rc::new(Services::new(host, options));
        let (viewer, ask) = runtime::start(&services);
        let reviews = Rc::new(review::ReviewRegistry::new(services.clone(), viewer));
        let features = [
            pr::start(&services, &reviews),
            review::start(&services, &reviews),
            plan::start(&services, &reviews),
            ask,
            check::start(&services),
            handoff::start(&services),
            Some(reviews.clone()),
        ];
        let features = features.into_iter().flatten().collect();
        Self { services, reviews, features, unreported_mistakes, _pruning: Task::spawn(keep_pruning()) }
    }

    /// There is no session to tell at start-up, so the first one that the user works in is told.
    async fn report_mistakes(&self, session: &SessionId) {
        let mistakes = self.unreported_mistakes.take();
        if !mistakes.is_empty() {
            let text = format!("signoff ignored part of its options. {}", mistakes.join(" "));
            self.services.host.notice(session, Level::Warning, &text).await;
        }
    }
}

#[async_trait(?Send)]
impl Plugin for App {
    async fn command(&self, call: &CommandCall) -> Option<Result<()>> {
        // Lets tests, on the very package that ships, see that a crash is contained.
        assert!(env::var("SIGNOFF_TEST_PANIC").is_none_or(|trigger| trigger != call.arguments), "SIGNOFF_TEST_PANIC");
        self.report_mistakes(&call.session).await;
        for feature in &self.features {
            if let Some(result) = feature.command(call).await {
                return Some(result);
            }
        }
        None
    }

    async fn tool(&self, call: &ToolCall) -> Option<Result<String>> {
        for feature in &self.features {
            if let Some(result) = feature.tool(call).await {
                return Some(result);
            }
        }
        None
    }

    fn event(&self, event: &Event) {
        use EventKind::{Started, StepStarted, TextEnded, ToolEnded};
        if matches!(event.kind, Started | StepStarted { .. } | TextEnded { .. } | ToolEnded { .. }) {
            self.services.ledgers.trees.invalidate();
        }
        self.features.iter().for_each(|feature| feature.event(event));
    }

    async fn prompt(&self, prompt: &mut IncomingPrompt) {
        if Origin::of(&prompt.id).is_none() {
            self.report_mistakes(&prompt.session).await;
        }
        for feature in &self.features {
            feature.prompt(prompt).await;
        }
    }

    async fn request(&self, request: &mut ModelRequest) {
        for feature in &self.features {
            feature.request(request).await;
        }
    }

    async fn idle(&self, idle: &Idle) {
        for feature in &self.features {
            feature.idle(idle).await;
        }
    }

    fn refuse_tool(&self, call: &ToolCall) -> Option<String> {
        self.features.iter().find_map(|feature| feature.refuse_tool(call))
    }

    fn permission(&self, request: &PermissionRequest) -> Option<Effect> {
        self.features.iter().find_map(|feature| feature.permission(request))
    }

    async fn shutdown(&self) {
        let finish = async {
            time::timeout(DECISION_MS, self.reviews.shutdown()).await;
            futures::future::join_all(self.features.iter().map(|feature| feature.shutdown())).await;
        };
        time::timeout(SHUTDOWN_MS, finish).await;
    }
}
