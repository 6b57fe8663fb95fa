//! `/signoff`: a session's standing at a glance.

use super::folder::{self, Folder};
use super::header::Header;
use super::saved::Saved;
use super::worktree::View;
use super::{prose, standing};
use crate::Result;
use crate::feature::Services;
use crate::model::SessionId;
use crate::session::ledger::CheckRecord;
use crate::sys::time;
use crate::util::text::code_span;

const GIT_TIMEOUT_MS: u64 = 10_000;

pub async fn describe(services: &Services, session: &SessionId) -> Result<String> {
    let (ledger, options) = (services.ledgers.read(session).await?, &services.options);
    let folder = match &options.handoff {
        Some(options) => Some(Folder::find(services.host.directory(), options).await),
        None => None,
    };
    let owner = folder.iter().flatten().next().map(Folder::owner);
    let is_ours = move |path: &str| owner.as_ref().is_some_and(|is_ours| is_ours(path));
    // The user may have edited files since any turn.
    services.ledgers.trees.invalidate();
    let summary = View::take(services, is_ours, time::sleep(GIT_TIMEOUT_MS)).await.summary(&ledger).await;

    let verdict = ledger.check.verdict.as_ref();
    let plan = ledger.plan.as_ref().map(|plan| dated(standing::plan(plan), plan.at_ms));
    let check = verdict.map(|verdict| dated(standing::check(verdict, &summary.since_check), verdict.at_ms));
    let check =
        [setting(&ledger.check), check].into_iter().flatten().reduce(|now, last| format!("{now}; last run: {last}"));
    let review =
        ledger.review.as_ref().map(|review| dated(standing::review(review, &summary.since_review), review.at_ms));
    let handoff = match folder {
        None => None,
        Some(Ok(folder)) => handoff(&folder, session).await,
        Some(Err(error)) => Some(format!("not written: {error}")),
    };
    let line = |name: &str, text: Option<String>, is_on: bool, otherwise: &str| {
        format!("{name}: {}", text.unwrap_or_else(|| if is_on { otherwise } else { "off" }.into()))
    };
    let mut lines = vec![
        line("Plan", plan, options.plan.is_some(), "none submitted"),
        line("Check", check, options.check.is_some(), "not run (/signoff-check)"),
    ];
    lines.extend(verdict.and_then(standing::check_detail).map(|detail| format!("  {detail}")));
    lines.push(line("Review", review, options.review.is_some(), "not reviewed (/signoff-review)"));
    lines.extend(standing::unsent(&ledger).map(|unsent| format!("  {unsent}")));
    lines.push(line("Handoff", handoff, options.handoff.is_some(), "none yet (/signoff-handoff)"));
    let reviews = services.open_reviews.borrow();
    let open = reviews.iter().filter(|review| review.session == *session);
    lines.extend(open.map(|review| format!("Open: {} {}", prose::excerpt(&review.title, 60), review.url)));
    Ok(lines.join("\n"))
}

/// What the user has changed about the check since its last verdict.
fn setting(check: &CheckRecord) -> Option<String> {
    if check.off {
        return Some("off in this session".into());
    }
    let command = &check.armed.as_ref().filter(|_| check.is_newly_armed)?.command;
    Some(format!("{} is set and has not run", code_span(&prose::excerpt(command, 100))))
}

async fn handoff(folder: &Folder, session: &SessionId) -> Option<String> {
    let latest = folder::read(&folder.latest()).await.unwrap_or_default();
    let header = Header::read(&latest);
    if header.session == Some(session) {
        return Some(dated(folder.latest(), header.updated_ms()?));
    }
    let kept = Header::read(&Saved::of(session).await?.text).updated_ms()?;
    Some(dated("saved".into(), kept) + "; /signoff-handoff puts it in LATEST.md")
}

fn dated(text: String, at_ms: u64) -> String {
    format!("{text} ({} ago)", prose::span(time::now_ms().saturating_sub(at_ms)))
}
