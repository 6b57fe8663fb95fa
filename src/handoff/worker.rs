//! Does one project's handoff work, a job at a time.

use std::collections::BTreeSet;
use std::rc::Rc;

use futures::Stream;

use super::deadline::Deadline;
use super::header::Header;
use super::observe::{self, Observed};
use super::queue::{HandoffJob, HandoffTask, gather, merge};
use super::recorder::Recorder;
use super::resume::Earlier;
use super::saved::{Saved, Unfinished};
use super::writer::{Claim, HandoffWriter};
use crate::feature::Services;
use crate::host::Level;
use crate::model::SessionId;
use crate::options::{HandoffOptions, Resume};
use crate::session::ledger::{self, Briefing, Fact, Ledger, Stage};
use crate::storage::Loaded;
use crate::sys::{env, fs, log, pace, time};
use crate::{Error, ErrorKind, Result};

/// Each write costs as much as the whole ledger, so facts in the middle of a turn wait this long for others.
const GATHER_MS: u64 = 50;

pub struct HandoffWorker {
    services: Rc<Services>,
    recorder: Recorder,
    writer: HandoffWriter,
    /// The sessions whose [`Unfinished`] mark is this instance's.
    running: BTreeSet<SessionId>,
    has_reported_failure: bool,
    reported_complaint: Option<String>,
}

impl HandoffWorker {
    pub fn new(services: Rc<Services>, options: HandoffOptions, deadline: Deadline) -> Self {
        Self {
            recorder: Recorder::new(services.clone(), deadline.clone()),
            writer: HandoffWriter { services: services.clone(), options, deadline },
            services,
            running: BTreeSet::new(),
            has_reported_failure: false,
            reported_complaint: None,
        }
    }

    pub async fn work(mut self, mut jobs: impl Stream<Item = HandoffJob> + Unpin) {
        // Takes `LATEST.md` out of the tree's fingerprint before the first verdict.
        let _ = self.writer.folder().await;
        while let Some(batch) = gather(&mut jobs, || time::sleep(GATHER_MS)).await {
            pace::yield_if_due().await;
            for HandoffJob { session, task } in merge(batch) {
                pace::yield_if_due().await;
                match task {
                    HandoffTask::Start => self.start(&session).await,
                    HandoffTask::Record(observed) => self.record(&session, observed).await,
                    HandoffTask::Refresh => self.refresh(&session).await,
                    HandoffTask::Archive => self.archive(&session).await,
                    HandoffTask::Brief(answer) => drop(answer.send(self.brief(&session).await)),
                    HandoffTask::WriteNow(answer) => drop(answer.send(self.write_now(&session).await)),
                    HandoffTask::Resume(wanted, answer) => drop(answer.send(self.resume(&session, wanted).await)),
                    HandoffTask::Settle(answer) => drop(answer.send(())),
                }
            }
        }
    }

    /// The session may have been moved or renamed while we were not running.
    async fn start(&mut self, session: &SessionId) {
        self.recorder.look_up(session).await;
        if let Some(place) = self.recorder.place(session).await {
            let title = place.main.title.as_deref().and_then(observe::titled);
            self.recorder.record(session, &place, title.into_iter().collect(), false).await;
        }
    }

    async fn record(&mut self, session: &SessionId, Observed { facts, needs_recall, ends_turn }: Observed) {
        if needs_recall {
            // No event has said that files were changed.
            self.services.ledgers.trees.invalidate();
            self.recorder.look_up(session).await;
        }
        let Some(place) = self.recorder.place(session).await else { return };
        let (main, is_main) = (&place.main.id, *session == place.main.id);
        let is_renamed = facts.iter().any(|fact| matches!(fact, Fact::Titled(_)));
        if is_main && facts.contains(&Fact::Working) && self.running.insert(main.clone()) {
            // If this fails, so does the ledger, and that is reported.
            let _ = Unfinished::mark(main, &place.main.directory).await;
        }
        let ledger = self.recorder.record(session, &place, facts, needs_recall).await;
        if is_main && ends_turn {
            self.write_or_report(main, &ledger, Claim::Always).await;
            self.finish(main).await;
        } else if ends_turn || is_main && is_renamed {
            // A title can come after the turn, and a subagent in the background can outlast it.
            self.refresh(main).await;
        }
    }

    async fn finish(&mut self, session: &SessionId) {
        self.running.remove(session);
        Unfinished::clear(session).await;
    }

    /// Rewrites a handoff that exists. A running turn will write its own.
    async fn refresh(&mut self, session: &SessionId) {
        if self.running.contains(session) {
            return;
        }
        let Some(saved) = Saved::of(session).await else { return };
        let ledger = self.recorder.read(session).await;
        // The user may have edited files between the turn and their review.
        if ledger.review.as_ref().map(|review| review.at_ms) > Header::read(&saved.text).updated_ms() {
            self.services.ledgers.trees.invalidate();
        }
        if ledger.activity.directory == self.services.host.directory() {
            self.write_or_report(session, &ledger, Claim::IfOwn).await;
        }
    }

    /// The session cannot be asked any more, so its ledger says whose it was.
    async fn archive(&mut self, session: &SessionId) {
        let ledger = match ledger::load(session).await {
            _ if self.recorder.failure(session).is_some() => self.recorder.read(session).await,
            Ok(Loaded::Found(ledger)) => ledger,
            _ => Ledger::default(),
        };
        self.recorder.forget(session);
        if ledger.activity.directory == self.services.host.directory() && ledger.activity.has_begun() {
            if let Err(error) = self.writer.archive(session, ledger).await {
                log::warn(error.context(format!("The handoff of {session} could not be archived")));
            }
            self.finish(session).await;
        }
    }

    async fn write(&mut self, session: &SessionId, ledger: &Ledger, claim: Claim) -> Result<String> {
        let folder = self.writer.folder().await?;
        if self.reported_complaint != folder.complaint {
            self.reported_complaint.clone_from(&folder.complaint);
            if let Some(complaint) = &folder.complaint {
                self.services.host.notice(session, Level::Warning, complaint).await;
            }
        }
        self.writer.write(&folder, session, ledger, claim, session).await?;
        // A copy is pruned by its age, which starts anew while a session still points to it.
        if let Some(file) = ledger.activity.briefing.as_ref().and_then(|briefing| briefing.file.as_ref()) {
            let _ = fs::touch(file).await;
        }
        self.recorder.failure(session).map_or_else(|| Ok(folder.latest()), Err)
    }

    /// A full disk fails every turn, so only the first failure in a row is reported.
    async fn write_or_report(&mut self, session: &SessionId, ledger: &Ledger, claim: Claim) {
        let result = self.write(session, ledger, claim).await;
        let was_reported = std::mem::replace(&mut self.has_reported_failure, result.is_err());
        if let (Err(error), false) = (result, was_reported) {
            let text =
                format!("Handoff: {}. It is tried again after each turn, without another notice.", advise(&error));
            log::warn(&text);
            self.services.host.notice(session, Level::Warning, &text).await;
        }
    }

    /// The main session behind one of the user's commands, with its ledger.
    async fn main_of(&mut self, session: &SessionId) -> Result<(SessionId, Ledger)> {
        self.recorder.look_up(session).await;
        let place = self.recorder.place(session).await;
        let place =
            place.ok_or_else(|| Error::new("This session has no handoff. Run the command in a main session."))?;
        let ledger = self.recorder.record(session, &place, Vec::new(), false).await;
        Ok((place.main.id, ledger))
    }

    async fn write_now(&mut self, session: &SessionId) -> Result<String> {
        let (main, Ledger { mut activity, .. }) = self.main_of(session).await?;
        activity.updated_ms = time::now_ms();
        // What this session would be told of `LATEST.md` is settled before that is replaced.
        if activity.briefing.is_none() {
            activity.briefing = Some(self.first_briefing(&main, activity.has_history()).await);
        }
        let ledger = self.recorder.store(&main, activity).await;
        self.services.ledgers.trees.invalidate();
        let file = self.write(&main, &ledger, Claim::Always).await.map_err(|error| Error::new(advise(&error)))?;
        Ok(format!("Handoff written to {file}"))
    }

    async fn resume(&mut self, session: &SessionId, wanted: Option<String>) -> Result<String> {
        let (main, Ledger { mut activity, .. }) = self.main_of(session).await?;
        if main != *session {
            return Err(Error::new("A subagent cannot resume a handoff. Run the command in the main session."));
        }
        self.recover(session).await;
        let folder = self.writer.folder().await?;
        let told = activity.briefing.as_ref().and_then(|briefing| briefing.file.as_deref());
        let earlier = match wanted {
            Some(wanted) => Earlier::of(&folder, &wanted).await?,
            None => Earlier::previous(&folder, &activity.directory, session, told).await?,
        };
        let (briefing, label) = earlier.briefing(&self.writer, &folder, Resume::Full).await;
        activity.briefing = Some(briefing);
        self.recorder.store(session, activity).await;
        Ok(format!("From your next message on, the agent has {label}"))
    }

    async fn brief(&mut self, session: &SessionId) -> Option<String> {
        let place = self.recorder.place(session).await.filter(|place| place.main.id == *session)?;
        let mut activity = self.recorder.record(session, &place, Vec::new(), false).await.activity;
        if activity.briefing.is_none() {
            activity.briefing = Some(self.first_briefing(session, activity.has_history()).await);
            self.recorder.store(session, activity.clone()).await;
        }
        activity.briefing?.context
    }

    async fn first_briefing(&mut self, session: &SessionId, has_history: bool) -> Briefing {
        self.recover(session).await;
        let (mode, directory) = (self.writer.options.resume, self.services.host.directory());
        if mode != Resume::Off
            && !has_history
            && let Ok(folder) = self.writer.folder().await
            && let Some(earlier) = Earlier::latest(&folder, directory, session).await
        {
            return earlier.briefing(&self.writer, &folder, mode).await.0;
        }
        Briefing::default()
    }

    /// Writes the handoffs that a crash left unwritten.
    async fn recover(&mut self, reader: &SessionId) {
        let mut is_first = true;
        for Unfinished { session, directory, pid } in Unfinished::all().await {
            // In a container, a new process often gets the old one's number.
            let is_alive = if pid == env::pid() { self.running.contains(&session) } else { env::is_running(pid) };
            if is_alive || session == *reader || directory != self.services.host.directory() {
                continue;
            }
            let mut activity = self.recorder.read(&session).await.activity;
            if activity.is_partial {
                // The mark stays, so the next new session tries again.
                continue;
            }
            if activity.directory == directory {
                if activity.stage == Stage::Running {
                    activity.stage = Stage::CutOff;
                }
                let ledger = self.recorder.store(&session, activity).await;
                if std::mem::take(&mut is_first) {
                    self.services.ledgers.trees.invalidate();
                }
                let written = async {
                    self.writer.write(&self.writer.folder().await?, &session, &ledger, Claim::IfNewer, reader).await
                };
                if let Err(error) = written.await {
                    log::warn(error);
                }
            }
            Unfinished::clear(&session).await;
        }
    }
}

fn advise(error: &Error) -> String {
    let hint = match error.kind() {
        ErrorKind::NoSpace => ". Free some disk space",
        ErrorKind::Denied | ErrorKind::NotADirectory | ErrorKind::AlreadyExists | ErrorKind::IsADirectory => {
            ". Make that place writable, or choose another (`handoff.dir`, SIGNOFF_STATE_DIR)"
        }
        _ => "",
    };
    format!("{error}{hint}")
}
