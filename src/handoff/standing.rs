//! Each verdict in words, and whether it still holds. The handoff and `/signoff` both say it this way.

use super::prose;
use super::worktree::Drift;
use crate::model::Decision;
use crate::session::ledger::{CheckVerdict, Ledger, Signoff};
use crate::util::text::{code_span, count};

const MAX_NAMED_FILES: usize = 5;
const MAX_NAMED_REVIEWS: usize = 3;
const DETAIL_CHARS: usize = 200;

pub fn plan(plan: &Signoff) -> String {
    decision(plan)
}

pub fn check(verdict: &CheckVerdict, since: &Drift) -> String {
    let result = if verdict.passed { "passed" } else { "failed" };
    let command = code_span(&prose::excerpt(&verdict.command, DETAIL_CHARS));
    match since.as_deref() {
        Some([]) => format!("{result}, {command}, on this code"),
        Some(changed) => format!("stale, {command} {result}, but {}", changed_since(changed)),
        None => format!("{result}, {command}; whether files changed since is unknown"),
    }
}

/// The first error of a failed check and why retries stopped, or what may have made a pass cheap.
pub fn check_detail(verdict: &CheckVerdict) -> Option<String> {
    if !verdict.passed {
        let brief = |text: &String| prose::excerpt(text, DETAIL_CHARS);
        let error = verdict.first_error.as_ref().map(|error| format!("first error: {}", code_span(&brief(error))));
        let stopped = verdict.stopped.as_ref().map(|reason| format!("stopped: {}", prose::inert(&brief(reason))));
        return error.into_iter().chain(stopped).reduce(|error, stopped| format!("{error}; {stopped}"));
    }
    let first = prose::inert(&prose::excerpt(verdict.warnings.first()?, DETAIL_CHARS));
    Some(format!("warning: {first}{}", and_more(verdict.warnings.len() - 1)))
}

pub fn review(review: &Signoff, since: &Drift) -> String {
    let decision = decision(review);
    match since.as_deref() {
        Some([]) => format!("{decision}, on this code"),
        Some(changed) => format!("{decision}; {}", changed_since(changed)),
        None => format!("{decision}; whether files changed since is unknown"),
    }
}

pub fn unsent(ledger: &Ledger) -> Option<String> {
    let reviews: Vec<_> = ledger.unsent.iter().filter(|(_, comments)| **comments > 0).collect();
    let total: usize = reviews.iter().map(|(_, comments)| **comments).sum();
    let titles = reviews.iter().take(MAX_NAMED_REVIEWS).map(|(title, _)| prose::inert(&prose::excerpt(title, 60)));
    let (titles, more) = (titles.collect::<Vec<_>>().join(", "), reviews.len().saturating_sub(MAX_NAMED_REVIEWS));
    (total > 0).then(|| format!("{} not yet sent, in {titles}{}", count(total, "comment"), and_more(more)))
}

fn decision(signoff: &Signoff) -> String {
    let word = match signoff.decision {
        Decision::Approved => "approved",
        Decision::Annotated => "changes requested",
        Decision::Dismissed => "closed without a decision",
    };
    if signoff.comments == 0 { word.into() } else { format!("{word} with {}", count(signoff.comments, "comment")) }
}

fn changed_since(files: &[String]) -> String {
    let named: Vec<String> = files.iter().take(MAX_NAMED_FILES).map(|file| prose::path(file)).collect();
    format!("{} changed since: {}{}", count(files.len(), "file"), named.join(", "), and_more(files.len() - named.len()))
}

fn and_more(left_out: usize) -> String {
    if left_out == 0 { String::new() } else { format!(" and {left_out} more") }
}
