//! `signoff status`: where sessions stand, for people and for scripts that gate on a verdict.

mod arguments;
mod json;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::arguments::{Requirement, SessionChoice, StatusArguments};
use crate::model::{Ledger, SessionId, SessionStatus, WaitingFor};
use crate::session::files::{stored_ledger, stored_sessions};
use crate::session::live;
use crate::session::status::{self, TargetCode};
use crate::session::wording::{self, EnabledFeatures};
use crate::sys::env::{self, Environment};
use crate::sys::{fs, stdio};
use crate::util::prose;
use crate::vcs::{self, Snapshot};
use crate::{Error, Result};

const HELP: &str = include_str!("usage.txt");
/// The exit code when a requirement is not met.
const NOT_MET: u8 = 3;

/// Returns the exit code.
pub async fn run(words: Vec<String>) -> Result<u8> {
    let Some(arguments) = arguments::parse(words)? else {
        stdio::print(HELP.trim_end());
        return Ok(0);
    };
    let statuses = statuses(&arguments).await?;
    let unmet: Vec<Requirement> = (arguments.required.iter().copied())
        .filter(|requirement| !requirement.deciding(&statuses).is_some_and(|status| requirement.is_met(status)))
        .collect();

    // Where a requirement is settled by another session than the newest, that is the one to look at.
    let settling = arguments.required.iter().find_map(|requirement| requirement.deciding(&statuses));
    let shown: Vec<&SessionStatus> = match arguments.sessions {
        SessionChoice::All => statuses.iter().collect(),
        _ => settling.or(statuses.first()).into_iter().collect(),
    };
    match (&shown[..], arguments.json) {
        ([], true) if arguments.sessions == SessionChoice::All => {}
        ([], true) => {
            stdio::print(&json::line(&SessionStatus { directory: env::current_directory(), ..Default::default() }))
        }
        ([], false) => stdio::print("No session has a change or a verdict here."),
        (_, true) => shown.iter().for_each(|status| stdio::print(&json::line(status))),
        (_, false) => stdio::print(&shown.iter().map(|status| text(status)).collect::<Vec<_>>().join("\n\n")),
    }

    let code = arguments.commit.as_ref().map_or("the working tree".into(), |commit| format!("commit {commit}"));
    for requirement in &unmet {
        stdio::report(&format!("signoff: {}", requirement.complaint(&code)));
    }
    Ok(if unmet.is_empty() { 0 } else { NOT_MET })
}

/// Of the sessions that the arguments choose, the newest first. With `--all`, those that wait for the user come first.
async fn statuses(arguments: &StatusArguments) -> Result<Vec<SessionStatus>> {
    let here = env::current_directory();
    let mut ledgers = match &arguments.sessions {
        SessionChoice::One(session) => vec![(session.clone(), named_ledger(session).await?)],
        SessionChoice::All => ledgers(None, false).await?,
        // The verdict on a commit holds wherever it was given, and after its session is gone.
        SessionChoice::Here => ledgers(Some(&here), arguments.commit.is_some()).await?,
    };
    if arguments.required.is_empty() && arguments.commit.is_none() && arguments.sessions == SessionChoice::Here {
        ledgers.truncate(1);
    }

    let commit = match &arguments.commit {
        Some(name) => Some(commit_code(&here, name).await?),
        None => None,
    };
    let (mut statuses, mut working_trees) = (Vec::new(), BTreeMap::new());
    for (session, ledger) in &ledgers {
        let directory = &ledger.activity.directory;
        let has_verdict = ledger.check.verdict.is_some() || ledger.review.is_some();
        if commit.is_none() && has_verdict && !working_trees.contains_key(directory) {
            let code = TargetCode::now(directory, &Environment::default(), std::future::pending()).await;
            working_trees.insert(directory, code);
        }
        let no_code = TargetCode::Unknown("there is no verdict".into());
        let code = commit.as_ref().or(working_trees.get(directory)).unwrap_or(&no_code);
        statuses.push(status::of(session, ledger, code).await);
    }

    if arguments.sessions == SessionChoice::All {
        statuses.sort_by_key(|status| (status.waiting_for() != Some(WaitingFor::User), status.waiting_for().is_none()));
    } else if commit.is_some() {
        statuses.sort_by_key(|status| !status.check.is_fresh() && !status.review.is_fresh());
    }
    Ok(statuses)
}

async fn named_ledger(session: &SessionId) -> Result<Ledger> {
    let unknown = || Error::new(format!("There is no session {session} in {}", env::state_directory()));
    stored_ledger(session)
        .await?
        .ok_or_else(|| unknown().with_hint("`signoff status --all` lists those that there are."))
}

/// The main sessions, newest first: all of them, or those that have something to show in the working tree of
/// `directory`. `whole_repository` takes in its other worktrees, and sessions that have been deleted.
async fn ledgers(directory: Option<&str>, whole_repository: bool) -> Result<Vec<(SessionId, Ledger)>> {
    let place = async |directory: &str| match vcs::find_root(directory).await {
        Some(root) if whole_repository => vcs::common_directory(&root).await,
        Some(root) => Some(root),
        None => fs::real_path(directory).await.ok(),
    };
    let busy: Vec<SessionId> = live::list().await.into_iter().map(|(session, _)| session).collect();

    let mut found = Vec::new();
    for session in stored_sessions().await? {
        let ledger = match stored_ledger(&session).await {
            Ok(ledger) => ledger.unwrap_or_default(),
            Err(error) => {
                stdio::report(&format!("signoff: a session was passed over: {error}"));
                continue;
            }
        };
        let own = &ledger.activity.directory;
        let is_chosen = match directory {
            _ if own.is_empty() || ledger.is_deleted && !whole_repository => false,
            None => true,
            Some(directory) => {
                (ledger.has_change_or_verdict() || busy.contains(&session))
                    && place(own).await == place(directory).await
            }
        };
        found.extend(is_chosen.then_some((session, ledger)));
    }
    found.sort_by_key(|(_, ledger)| {
        Reverse((directory.is_none() || ledger.has_change_or_verdict(), ledger.updated_ms()))
    });
    Ok(found)
}

async fn commit_code(directory: &str, name: &str) -> Result<TargetCode> {
    let snapshot = Snapshot::take(directory, &Environment::default()).await?;
    let unknown = || Error::usage(format!("`{name}` is not a commit in this repository."));
    let commit = snapshot.git().commit(name).await?.ok_or_else(unknown)?;
    let tree = snapshot.commit_tree(Some(&commit)).await?.id;
    Ok(TargetCode::Tree(snapshot, tree))
}

fn text(status: &SessionStatus) -> String {
    let title = status.title.as_ref().map(|title| format!(" ({})", prose::excerpt(title, 60))).unwrap_or_default();
    let mut lines = vec![format!("Session: {}{title} in {}", status.session, prose::path(&status.directory))];
    lines.extend(status.waiting_for().map(|waiting_for| match waiting_for {
        WaitingFor::User => "Waiting for: you".to_owned(),
        WaitingFor::Check => "Waiting for: the check".to_owned(),
        WaitingFor::Agent => "Waiting for: the agent".to_owned(),
    }));
    lines.extend(wording::lines(status, EnabledFeatures::ALL));
    lines.join("\n")
}
