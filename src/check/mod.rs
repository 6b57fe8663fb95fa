//! The completion check: the agent is not finished until a command says so.
//!
//! This file turns the host's hooks and events into inputs for [`machine`], which holds the rules. Hooks come in time
//! but only some hosts have them all; events come from every host, but may trail the hooks.

mod attempt;
mod commands;
mod directive;
mod fence;
mod machine;
mod output;
mod runner;
mod script;
mod session;
mod source;
mod tamper;
mod turn;
mod wording;

use std::cell::Cell;
use std::rc::{Rc, Weak};

use async_trait::async_trait;
use futures::FutureExt;
use futures::channel::oneshot;

use self::attempt::Attempt;
use self::machine::{Action, Limits, LoopInput, Machine, Run};
use self::session::{SessionCheck, SessionChecks};
use self::source::{Check, CheckSources};
use crate::Result;
use crate::feature::Services;
use crate::host::{
    CommandCall, Effect, Event, EventKind, Idle, IncomingPrompt, Level, ModelRequest, Origin, PermissionRequest,
    Plugin, ToolCall, TurnOutcome,
};
use crate::model::SessionId;
use crate::options::CheckOptions;
use crate::session::ledger;
use crate::sys::task::Tasks;
use crate::sys::{fs, log, path, stdio, time};

const CUT_SHORT: &str = "signoff: OpenCode stopped before the check had finished, so the work is unchecked. \
    This version does not wait for it: send the prompt to `opencode serve`, or upgrade.";

pub fn start(services: &Rc<Services>) -> Option<Rc<dyn Plugin>> {
    let options = services.options.check.clone()?;
    let checker: Rc<Checker> = Rc::new_cyclic(|this| Checker {
        this: this.clone(),
        services: services.clone(),
        options,
        watches: SessionChecks::default(),
        idle_hook_fires: Cell::new(false),
        tasks: Tasks::default(),
    });
    Some(checker)
}

struct Checker {
    this: Weak<Self>,
    services: Rc<Services>,
    options: CheckOptions,
    watches: SessionChecks,
    /// Once it has, the events that say the same are ignored.
    idle_hook_fires: Cell<bool>,
    tasks: Tasks,
}

/// In a directory of its own, which is all that the agent is let into.
fn log_file(session: &SessionId) -> String {
    path::join(&[&ledger::session_directory(session), "check", "output.log"])
}

impl Checker {
    fn sources<'a>(&'a self, session: &'a SessionId) -> CheckSources<'a> {
        CheckSources { services: &self.services, options: &self.options, session }
    }

    /// Only hooks and commands call this, so other projects' sessions are never watched.
    async fn watch(&self, session: &SessionId) -> Result<Rc<SessionCheck>> {
        if let Some(watch) = self.watches.get(session) {
            return Ok(watch);
        }
        let main = match self.services.host.session(session).await?.parent {
            Some(parent) => Some(Box::pin(self.watch(&parent)).await?.main_or_self()),
            None => None,
        };
        let limits = Limits { max_retries: self.options.max_retries, stall_limit: self.options.stall_limit };
        Ok(self.watches.add(SessionCheck::new(session, main, Machine::new(limits, time::now_ms()))))
    }

    fn is_checked(&self, watch: &SessionCheck) -> bool {
        watch.main.is_none() && !self.services.worker_sessions.borrow().contains(&watch.session)
    }

    async fn checked(&self, session: &SessionId) -> Option<Rc<SessionCheck>> {
        let watch = self.watch(session).await.inspect_err(|error| log::warn(format!("No check for a turn: {error}")));
        watch.ok().filter(|watch| self.is_checked(watch))
    }

    fn feed(&self, watch: &Rc<SessionCheck>, input: LoopInput) {
        let action = watch.machine.borrow_mut().handle(input);
        if matches!(input, LoopInput::UserMessage { .. } | LoopInput::Reset | LoopInput::Interrupted) {
            // A failure that is on its way to the agent is as stale as one that is still running.
            watch.cancel.take();
            watch.failing.take();
            watch.requirement.take();
        }
        match action {
            Some(Action::Start(run)) => self.start_run(watch.clone(), run),
            Some(Action::Cancel) => drop(watch.cancel.take()),
            Some(Action::Postpone) if watch.has_check() => {
                let (host, session) = (self.services.host.clone(), watch.session.clone());
                let text = "The check waits for the agent's background work. /signoff-check run runs it now.";
                self.tasks.spawn(async move { host.toast(&session, Level::Info, text).await });
            }
            Some(Action::Postpone) | None => {}
        }
    }

    fn start_run(&self, watch: Rc<SessionCheck>, run: Run) {
        let Some(checker) = self.this.upgrade() else { return };
        let (cancel, cancelled) = oneshot::channel();
        let (running, ended) = oneshot::channel::<()>();
        watch.cancel.replace(Some(cancel));
        watch.ended.replace(Some(ended));
        self.tasks.spawn(async move {
            Attempt { checker: &checker, watch: &watch, run, cancelled: cancelled.shared() }.make().await;
            drop(running);
        });
    }

    /// A notice that does not hold up the idle hook. It is shown once the session has let go.
    fn tell(&self, session: &SessionId, level: Level, text: String) {
        let (host, session) = (self.services.host.clone(), session.clone());
        self.tasks.spawn(async move { host.notice(&session, level, &text).await });
    }

    fn step(&self, watch: &Rc<SessionCheck>, agent: &str) {
        if !turn::is_housekeeping(agent) && !watch.machine.borrow().is_answering() {
            watch.agent.replace(agent.into());
            self.feed(watch, LoopInput::Step);
        }
    }

    /// Looked up once for each user message. The text is the same from turn to turn, which keeps the provider's cache.
    async fn requirement(&self, watch: &SessionCheck) -> Option<String> {
        if let Some(known) = watch.requirement.borrow().clone() {
            return known;
        }
        let record = self.services.ledgers.read(&watch.session).await.ok()?.check;
        let check = self.sources(&watch.session).check(&record).await.ok().flatten();
        let text =
            check.filter(Check::may_run).filter(|_| !record.off).map(|check| wording::requirement(&check.script));
        watch.requirement.replace(Some(text.clone()));
        text
    }

    fn forget(&self, session: &SessionId) {
        let watch = self.watches.remove(session);
        watch.iter().for_each(|watch| self.feed(watch, LoopInput::Reset));
        let logs = path::parent(&log_file(session));
        self.tasks.spawn(async move {
            if let Some(watch) = watch {
                watch.run_ended().await;
            }
            fs::remove_tree(&logs).await.unwrap_or_else(log::warn);
        });
    }
}

#[async_trait(?Send)]
impl Plugin for Checker {
    async fn command(&self, call: &CommandCall) -> Option<Result<()>> {
        if call.name != "signoff-check" {
            return None;
        }
        Some(self.run_command(call).await)
    }

    async fn prompt(&self, prompt: &mut IncomingPrompt) {
        let Some(watch) = self.checked(&prompt.session).await else { return };
        match Origin::of(&prompt.id) {
            // Our own prompts quote diffs, files and output, so only this one is read for orders.
            None => self.run_prompt_command(&watch, prompt).await,
            Some(Origin::Feedback | Origin::Task) => {
                self.feed(&watch, LoopInput::UserMessage { at_ms: time::now_ms() })
            }
            Some(Origin::Ask | Origin::Worker) => self.feed(&watch, LoopInput::Question),
            Some(_) => {}
        }
    }

    async fn request(&self, request: &mut ModelRequest) {
        if request.is_generate || turn::is_housekeeping(&request.agent) {
            return;
        }
        let Some(watch) = self.checked(&request.session).await else { return };
        self.step(&watch, &request.agent);
        request.system.extend(self.requirement(&watch).await);
    }

    /// Refuses nothing: this is the one report of a tool call that is sure to come before the turn's end.
    fn refuse_tool(&self, call: &ToolCall) -> Option<String> {
        let watch = self.watches.get(&call.session).filter(|_| turn::is_work(&call.name))?;
        self.feed(&watch.main_or_self(), LoopInput::Work);
        None
    }

    fn permission(&self, request: &PermissionRequest) -> Option<Effect> {
        let watch = self.watches.get(&request.session)?.main_or_self();
        let allowed = match request.action.as_str() {
            "read" => log_file(&watch.session),
            "external_directory" => path::join(&[&path::parent(&log_file(&watch.session)), "*"]),
            _ => return None,
        };
        let is_log = |resource: &String| path::resolve(self.services.host.directory(), resource) == allowed;
        (!request.resources.is_empty() && request.resources.iter().all(is_log)).then_some(Effect::Allow)
    }

    async fn idle(&self, idle: &Idle) {
        self.idle_hook_fires.set(true);
        let Some(watch) = self.checked(&idle.session).await else { return };
        let is_waited_for = watch.awaits_run.take() || !watch.machine.borrow().is_answering();
        // The events that do this have not all arrived yet.
        self.services.ledgers.trees.invalidate();
        self.feed(&watch, LoopInput::Step);
        self.feed(&watch, LoopInput::Finished { has_background_work: idle.has_background_work });
        if is_waited_for {
            watch.run_ended().await;
        }
    }

    fn event(&self, event: &Event) {
        if event.kind == EventKind::Deleted {
            return self.forget(&event.session);
        }
        let Some(watch) = self.watches.get(&event.session).filter(|watch| self.is_checked(watch)) else { return };
        let jobs = &watch.background_jobs;
        match &event.kind {
            EventKind::Ended(TurnOutcome::Interrupted) => self.feed(&watch, LoopInput::Interrupted),
            EventKind::Ended(TurnOutcome::Failed { .. }) => self.feed(&watch, LoopInput::Failed),
            _ if self.idle_hook_fires.get() => {}
            EventKind::Ended(TurnOutcome::Succeeded) => {
                self.feed(&watch, LoopInput::Finished { has_background_work: jobs.get() > 0 });
            }
            EventKind::StepStarted { agent, .. } => self.step(&watch, agent),
            EventKind::ToolEnded { metadata, .. } if metadata["status"] == "running" => jobs.set(jobs.get() + 1),
            // The end of a job is announced by a message that is not a prompt.
            EventKind::Enqueued { id, text: None } if Origin::of(id).is_none() => {
                jobs.set(jobs.get().saturating_sub(1))
            }
            _ => {}
        }
    }

    async fn shutdown(&self) {
        let watches = self.watches.remove_all();
        // Without the idle hook nothing waits for a run, and there is no session left to tell.
        if !self.idle_hook_fires.get() && watches.iter().any(|watch| watch.is_checking()) {
            stdio::report(CUT_SHORT);
        }
        watches.iter().for_each(|watch| self.feed(watch, LoopInput::Reset));
        futures::future::join_all(watches.iter().map(|watch| watch.exclusive.lock())).await;
    }
}
