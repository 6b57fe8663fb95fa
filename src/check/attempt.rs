//! One run from start to end: whether it is needed, the command, the verdict, and who hears of it.

use std::pin::pin;

use futures::channel::oneshot;
use futures::future::{Either, FutureExt, Shared, select};

use super::machine::{CheckFailure, LoopInput, NextStep, Run, RunResult};
use super::output::Digest;
use super::runner::{self, Finished, RunEnding, RunOptions};
use super::session::SessionCheck;
use super::source::{Check, CheckSource};
use super::{Checker, log_file, tamper, turn, wording};
use crate::host::{Delivery, Level, Origin, Prompt, Role};
use crate::session::ledger::{CheckRecord, CheckVerdict, Snapshot};
use crate::sys::{fs, log, time};
use crate::util::secrets;
use crate::{ErrorKind, Result};

/// A toast fades, so a long run is announced again.
const REMINDER_MS: u64 = 30_000;

pub struct Attempt<'a> {
    pub checker: &'a Checker,
    pub watch: &'a SessionCheck,
    pub run: Run,
    pub cancelled: Shared<oneshot::Receiver<()>>,
}

impl Attempt<'_> {
    pub async fn make(self) {
        let _exclusive = self.watch.exclusive.lock().await;
        let made = self.try_to_make().await;
        self.watch.machine.borrow_mut().skip(self.run.id);
        if let Some(error) = made.err().filter(|error| !error.is(ErrorKind::SessionGone)) {
            let text = format!("The check has stopped. {error}");
            if self.watch.reported.replace(text.clone()) != text {
                self.checker.tell(&self.watch.session, Level::Error, text);
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.clone().now_or_never().is_some()
    }

    async fn try_to_make(&self) -> Result<()> {
        let services = &self.checker.services;
        let record = services.ledgers.read(&self.watch.session).await?.check;
        let Some(check) = self.find(&record).await? else { return Ok(()) };
        let (snapshot, applies) =
            futures::join!(services.ledgers.trees.current(services.host.directory()), self.applies(&check, &record));
        if !applies? {
            return Ok(());
        }
        // Outside a repository, or when git fails, the verdict has no tree.
        let snapshot = snapshot.ok();
        let snapshot = snapshot.as_deref();
        // Looked at before the command runs, as that may write files too.
        let files_touched = match snapshot {
            Some(snapshot) => self.run.has_worked || turn::files_touched(snapshot, self.run.since_ms).await,
            None => self.run.has_worked,
        };
        if self.is_cancelled() || !self.run.is_owed && !files_touched && self.can_do_without(&check, &record) {
            return Ok(());
        }

        let finished = self.execute(&check).await;
        let (mut verdict, mut finding) = self.judge(&check, finished, snapshot).await;
        if self.is_cancelled() {
            return Ok(());
        }
        let mut baseline = record.baseline.filter(|baseline| baseline.script == verdict.script);
        if let RunResult::Failed(failure) = &mut finding {
            (failure.files_touched, failure.agent_asked) = (files_touched, self.agent_asked().await);
            if baseline.is_none() {
                baseline = Some(tamper::baseline(&check.script, services.host.directory(), snapshot).await);
            }
        } else if let Some(baseline) = baseline.take_if(|_| verdict.passed) {
            verdict.warnings = tamper::warnings(&baseline, services.host.directory(), snapshot).await;
        } else if let Some(earlier) =
            record.verdict.filter(|earlier| earlier.tree.is_some() && earlier.tree == verdict.tree)
        {
            // Running it again does not make a cheap pass a sound one.
            verdict.warnings = if verdict.passed { earlier.warnings } else { Vec::new() };
        }

        let decision = self.watch.machine.borrow_mut().conclude(self.run.id, finding, time::now_ms());
        let Some(decision) = decision else { return Ok(()) };
        verdict.stopped = wording::stop_reason(decision, &self.checker.options);
        self.watch.failing.replace((decision == NextStep::Retry).then_some(check));
        self.watch.reported.take();
        let saved = services.ledgers.update(&self.watch.session, |ledger| {
            (ledger.check.verdict, ledger.check.baseline) = (Some(verdict.clone()), baseline);
            ledger.check.is_newly_armed = false;
        });
        if let Err(error) = saved.await {
            self.checker.tell(&self.watch.session, Level::Warning, format!("The verdict was not kept. {error}"));
        }
        self.announce(&verdict, decision).await
    }

    async fn find(&self, record: &CheckRecord) -> Result<Option<Check>> {
        let failing = self.watch.failing.borrow().clone();
        match failing {
            _ if record.off && self.run.attempt.is_some() => Ok(None),
            None => self.checker.sources(&self.watch.session).check(record).await,
            failing => Ok(failing),
        }
    }

    /// Whether `check` may run after this turn. One that only lacks trust is shown to the user.
    async fn applies(&self, check: &Check, record: &CheckRecord) -> Result<bool> {
        let (host, session) = (&self.checker.services.host, &self.watch.session);
        // A session can be moved to another project.
        let (described, agents) = futures::join!(host.session(session), host.agents());
        let may_edit = turn::may_edit(&self.watch.agent.borrow(), &agents.unwrap_or_default());
        if described?.directory != host.directory() || self.run.attempt.is_some() && !may_edit {
            return Ok(false);
        }
        if !check.may_run() && record.shown != Some(check.script.digest()) {
            self.checker.note_shown(session, check).await?;
            self.checker.tell(session, Level::Warning, wording::description(check));
        }
        Ok(check.may_run())
    }

    /// After a turn that changed nothing, only the session's own check runs, and only until it has passed.
    fn can_do_without(&self, check: &Check, record: &CheckRecord) -> bool {
        let has_passed =
            record.verdict.as_ref().is_some_and(|last| last.passed && last.script == check.script.digest());
        self.run.attempt.is_some() && (check.source != CheckSource::Session || has_passed && !record.is_newly_armed)
    }

    async fn execute(&self, check: &Check) -> Result<Finished> {
        let (host, options, session) = (&self.checker.services.host, &self.checker.options, &self.watch.session);
        let log = log_file(session);
        let seconds = if options.timeout_seconds == 0 { u32::MAX } else { options.timeout_seconds };
        let job = RunOptions {
            script: &check.script,
            directory: host.directory(),
            timeout_ms: u64::from(seconds) * 1000,
            log: &log,
        };
        let reminders = async {
            for elapsed in (0..).map(|count| count * REMINDER_MS) {
                let text = wording::running(&check.script, self.run.attempt, options, (elapsed > 0).then_some(elapsed));
                host.toast(session, Level::Info, &text).await;
                time::sleep(REMINDER_MS).await;
            }
        };
        match select(pin!(runner::run(job, self.cancelled.clone().map(drop))), pin!(reminders)).await {
            Either::Left((finished, _)) => finished,
            Either::Right((_, running)) => running.await,
        }
    }

    async fn judge(
        &self,
        check: &Check,
        finished: Result<Finished>,
        snapshot: Option<&Snapshot>,
    ) -> (CheckVerdict, RunResult) {
        let verdict = CheckVerdict {
            command: secrets::mask(&check.script.command),
            script: check.script.digest(),
            at_ms: time::now_ms(),
            tree: snapshot.map(|snapshot| snapshot.tree.clone()),
            ..CheckVerdict::default()
        };
        let finished = match finished {
            Ok(finished) => finished,
            Err(error) => {
                let output = error.to_string();
                return (CheckVerdict { first_error: Some(output.clone()), output, ..verdict }, RunResult::CannotStart);
            }
        };
        let log = log_file(&self.watch.session);
        let digest = Digest::of(&finished.stdout, &finished.stderr, wording::output_budget(&log));
        if !digest.is_cut || finished.ending == RunEnding::Cancelled {
            fs::remove(&log).await.unwrap_or_else(log::warn);
        }
        let output = wording::output(&digest, &finished.ending, self.checker.options.timeout_seconds);
        let passed = matches!(&finished.ending, RunEnding::Exited(exit) if exit.succeeded());
        let failure = || CheckFailure {
            signature: digest.signature(),
            tree: verdict
                .tree
                .as_ref()
                .map(|tree| crate::util::text::digest(serde_json::to_vec(tree).unwrap_or_default())),
            files_touched: false,
            agent_asked: false,
        };
        let finding = if passed { RunResult::Passed } else { RunResult::Failed(failure()) };
        let first_error = digest.first_error.filter(|_| finished.ending != RunEnding::TimedOut);
        let verdict = CheckVerdict {
            passed,
            first_error: first_error.or_else(|| output.lines().next_back().map(Into::into)).filter(|_| !passed),
            output,
            duration_ms: finished.duration_ms,
            log: (digest.is_cut && finished.is_logged).then_some(log),
            ..verdict
        };
        (verdict, finding)
    }

    async fn agent_asked(&self) -> bool {
        let messages = self.checker.services.host.messages(&self.watch.session).await.unwrap_or_default();
        // Questions from the review page, and their answers, may have come since.
        let asked_at = |message: &crate::host::Message| Origin::of(&message.id) == Some(Origin::Ask);
        let last_task = messages.iter().rposition(|message| message.role == Role::User && !asked_at(message));
        let turn = messages[last_task.unwrap_or(0)..].iter().take_while(|message| !asked_at(message));
        let answer = turn.filter(|message| message.role == Role::Assistant).last();
        answer.is_some_and(|answer| turn::ends_with_question(&answer.text))
    }

    async fn announce(&self, verdict: &CheckVerdict, decision: NextStep) -> Result<()> {
        let (host, session) = (&self.checker.services.host, &self.watch.session);
        let text = wording::result(verdict, self.run.attempt, &self.checker.options);
        let level = match (verdict.passed, verdict.warnings.is_empty()) {
            (true, true) => Level::Success,
            (true, false) => Level::Warning,
            (false, _) => Level::Error,
        };
        // Takes the place of the toast that says "running".
        host.toast(session, level, text.lines().next().unwrap_or_default()).await;
        if decision != NextStep::Retry {
            self.checker.tell(session, level, text);
            return Ok(());
        }
        // Where the session was idle during the run, it may be answering the review page now.
        if !self.checker.idle_hook_fires.get() && self.watch.machine.borrow().was_questioned() {
            select(pin!(host.wait(session)), self.cancelled.clone()).await;
        }
        if self.is_cancelled() {
            return Ok(());
        }
        host.notice_before_step(session, &text).await;
        let prompt = wording::retry_prompt(&verdict.output, verdict.log.as_deref());
        let sent = host.prompt(Prompt::new(session, Origin::Check, prompt, Delivery::Steer)).await;
        sent.map_err(|error| {
            self.watch.machine.borrow_mut().handle(LoopInput::Failed);
            error.context("Its failure could not be sent to the agent")
        })
    }
}
