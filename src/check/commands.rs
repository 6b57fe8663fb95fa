//! Carries out what the user asks of the check, by slash command or by a line in a prompt.

use std::rc::Rc;

use super::directive::{self, CheckCommand, Directive};
use super::machine::LoopInput;
use super::session::SessionCheck;
use super::source::{Check, CheckSource, FILES};
use super::{Checker, wording};
use crate::host::{CommandCall, Delivery, IncomingPrompt, Level, Origin, Prompt};
use crate::model::SessionId;
use crate::session::ledger::{CheckRecord, CheckVerdict};
use crate::sys::time;
use crate::util::text;
use crate::{Error, Result};

const NO_CHECK: &str = "This session has no check. Set one with /signoff-check ```npm test```";

/// With a task, the run comes when that is done.
fn command_now(directive: &Directive) -> &CheckCommand {
    if directive.command == CheckCommand::Run && !directive.task.is_empty() {
        &CheckCommand::Status
    } else {
        &directive.command
    }
}

impl Checker {
    pub(super) async fn run_command(&self, call: &CommandCall) -> Result<()> {
        let directive = directive::from_arguments(&call.arguments)?;
        let watch = self.watch(&call.session).await?;
        if !self.is_checked(&watch) {
            return Err(Error::usage("A subagent's session has no check. Use /signoff-check in the main session."));
        }
        let reply = self.execute(&watch, command_now(&directive)).await?;
        let host = &self.services.host;
        if directive.task.is_empty() {
            // A run announces itself.
            if directive.command != CheckCommand::Run {
                host.notice(&call.session, Level::Info, &reply).await;
            }
            return Ok(());
        }
        host.notice_before_step(&call.session, &reply).await;
        host.prompt(Prompt::new(&call.session, Origin::Task, self.task_prompt(&directive), Delivery::Steer)).await
    }

    /// For a prompt that the user wrote in a main session.
    pub(super) async fn run_prompt_command(&self, watch: &Rc<SessionCheck>, prompt: &mut IncomingPrompt) {
        let user_message = LoopInput::UserMessage { at_ms: time::now_ms() };
        let Some(directive) = directive::from_prompt(&prompt.text) else { return self.feed(watch, user_message) };
        let has_task = directive.as_ref().map_or(true, |directive| !directive.task.is_empty());
        self.feed(watch, if has_task { user_message } else { LoopInput::Question });
        let reply = match directive {
            Ok(directive) => {
                let command = command_now(&directive);
                let reply = self.execute(watch, command).await.unwrap_or_else(|error| error.to_string());
                watch.awaits_run.set(*command == CheckCommand::Run);
                prompt.text = if has_task { self.task_prompt(&directive) } else { wording::relay_prompt(&reply) };
                reply
            }
            Err(error) => format!("No check was set. {error}"),
        };
        self.services.host.notice_before_step(&prompt.session, &reply).await;
    }

    fn task_prompt(&self, directive: &Directive) -> String {
        match &directive.command {
            CheckCommand::Arm(script) => wording::opening_prompt(directive, script, self.options.template.as_deref()),
            _ => directive.task.clone(),
        }
    }

    /// Returns what to tell the user.
    async fn execute(&self, watch: &Rc<SessionCheck>, command: &CheckCommand) -> Result<String> {
        let session = &watch.session;
        match command {
            CheckCommand::Arm(script) => {
                self.reconfigure(watch, |record| {
                    (record.armed, record.off, record.is_newly_armed) = (Some(script.clone()), false, true);
                })
                .await?;
                Ok(format!("Check set: {}\nIt runs when the agent finishes.", wording::brief(&script.command)))
            }
            CheckCommand::Off => {
                self.reconfigure(watch, |record| record.off = true).await?;
                Ok("The check is off for this session. /signoff-check on brings it back.".into())
            }
            CheckCommand::On => {
                self.services.ledgers.update(session, |ledger| ledger.check.off = false).await?;
                watch.requirement.take();
                self.status(watch).await
            }
            CheckCommand::Status => self.status(watch).await,
            CheckCommand::Trust => self.trust(watch).await,
            CheckCommand::Run => self.run_now(watch).await,
        }
    }

    async fn reconfigure(&self, watch: &Rc<SessionCheck>, edit: impl FnOnce(&mut CheckRecord)) -> Result<()> {
        // First, so that a run is stopped even when the disk is full; and again, for a turn that ended meanwhile.
        self.feed(watch, LoopInput::Reset);
        self.services.ledgers.update(&watch.session, |ledger| edit(&mut ledger.check)).await?;
        self.feed(watch, LoopInput::Reset);
        Ok(())
    }

    async fn run_now(&self, watch: &Rc<SessionCheck>) -> Result<String> {
        let record = self.services.ledgers.read(&watch.session).await?.check;
        let check = self.sources(&watch.session).check(&record).await?.ok_or_else(|| Error::usage(NO_CHECK))?;
        if !check.may_run() {
            self.note_shown(&watch.session, &check).await?;
            return Err(Error::usage(wording::description(&check)));
        }
        if watch.machine.borrow().running().is_some() {
            return Err(Error::usage("The check is already running. /signoff-check off stops it."));
        }
        self.services.ledgers.trees.invalidate();
        self.feed(watch, LoopInput::RunNow);
        let started =
            watch.machine.borrow().running().map(|_| wording::running(&check.script, None, &self.options, None));
        started.ok_or_else(|| Error::usage("The agent is still working. Run the check when it has finished."))
    }

    async fn trust(&self, watch: &SessionCheck) -> Result<String> {
        let (session, sources) = (&watch.session, self.sources(&watch.session));
        let Some(check @ Check { source: CheckSource::File { name, is_trusted }, .. }) = &sources.in_project().await?
        else {
            let names = FILES.map(|(name, _)| name).join(", ");
            return Err(Error::usage(format!("There is nothing to trust: no check was found in {names}.")));
        };
        let shown = self.services.ledgers.read(session).await?.check.shown;
        if !is_trusted && shown != Some(check.script.digest()) {
            self.note_shown(session, check).await?;
            let why = if shown.is_some() { "The command has changed since you saw it." } else { "Read it first." };
            return Ok(format!("{why} {}", wording::description(check)));
        }
        sources.trust(&check.script).await?;
        self.services.ledgers.update(session, |ledger| ledger.check.shown = None).await?;
        watch.requirement.take();
        watch.failing.take();
        Ok(format!("Trusted in this project, until {name} changes it:\n{}", wording::in_full(&check.script)))
    }

    /// Remembers which untrusted command the user has seen, as that is the one that `trust` means.
    pub(super) async fn note_shown(&self, session: &SessionId, check: &Check) -> Result<()> {
        self.services.ledgers.update(session, |ledger| ledger.check.shown = Some(check.script.digest())).await.map(drop)
    }

    async fn status(&self, watch: &SessionCheck) -> Result<String> {
        let record = self.services.ledgers.read(&watch.session).await?.check;
        let Some(check) = self.sources(&watch.session).check(&record).await? else { return Ok(NO_CHECK.into()) };
        if !check.may_run() {
            self.note_shown(&watch.session, &check).await?;
        }
        let mut lines = vec![wording::description(&check)];
        if record.off {
            lines.push("It is off. /signoff-check on brings it back.".into());
        }
        let running = watch.machine.borrow().running();
        lines.extend(running.map(|run| wording::running(&check.script, run.attempt, &self.options, None)));
        match &record.verdict {
            Some(verdict) => {
                lines.push(wording::result(verdict, None, &self.options));
                lines.extend(self.staleness(verdict).await);
            }
            None if running.is_none() => lines.push("It has not run yet.".into()),
            None => {}
        }
        Ok(lines.join("\n"))
    }

    async fn staleness(&self, verdict: &CheckVerdict) -> Option<String> {
        let then = verdict.tree.as_ref()?;
        let trees = &self.services.ledgers.trees;
        trees.invalidate();
        let changed = async { trees.current(self.services.host.directory()).await?.changed_since(then).await };
        match changed.await {
            Ok(paths) if paths.is_empty() => None,
            Ok(paths) => Some(format!("That is stale: {} changed since.", text::count(paths.len(), "file"))),
            Err(error) => Some(format!("That may be stale: {error}")),
        }
    }
}
