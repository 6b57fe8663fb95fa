//! The text that the agent gets.

use super::api::{Anchor, AnchorState, Comment, Lines, Placed, Side};
use super::request::Subject;
use crate::model::Decision;
use crate::util::text::fenced;

/// A longer quote keeps its two ends; the agent can read the file.
const MAX_QUOTED_LINES: usize = 30;

/// What the agent is told of a plan when the reviewer wrote nothing.
pub fn bare_plan_result(decision: Decision) -> &'static str {
    match decision {
        Decision::Dismissed => {
            "I closed the review without deciding. The plan is not approved: stop here, and wait for my next message."
        }
        _ => {
            "I approve the plan. Carry it out if you are allowed to edit files; otherwise say that it is ready, and stop."
        }
    }
}

/// Whether a comment says anything. One whose editor has only been opened does not.
pub fn has_words(comment: &Comment) -> bool {
    !comment.body.trim().is_empty() || comment.replacement.is_some()
}

/// Empty if there is nothing to send. `root` is what paths are relative to, where that is not the agent's directory.
pub fn compose(subject: &Subject, decision: Decision, comments: &[Placed], root: Option<&str>) -> String {
    if decision == Decision::Dismissed || comments.is_empty() {
        return String::new();
    }
    let thing = match subject {
        Subject::Changes { .. } | Subject::Commits { .. } | Subject::Patch { .. } => "the changes",
        Subject::Files { .. } | Subject::Text { .. } => "the text",
        Subject::Answers { .. } => "your answer",
        Subject::Plan { .. } => "the plan",
    };
    let opening = match (decision, subject) {
        (Decision::Approved, Subject::Plan { .. }) => format!("{} Keep to these notes.", bare_plan_result(decision)),
        (Decision::Approved, _) => format!("I approve {thing}, with these notes."),
        (_, Subject::Plan { .. }) => "The plan is not approved yet. Address each comment, then submit it again.".into(),
        _ => format!("I have reviewed {thing}. Address each comment."),
    };
    let mut parts = vec![root.map_or(opening.clone(), |root| format!("{opening} Paths are relative to {root}."))];
    parts.extend(comments.iter().zip(1..).map(|(placed, number)| item(number, placed)));
    if let (Decision::Annotated, Subject::Plan { text, .. }) = (decision, subject) {
        parts.push(format!("## The plan, with line numbers\n\n{}", numbered(text)));
    }
    parts.join("\n\n")
}

pub fn numbered(text: &str) -> String {
    let lines: Vec<String> = text.lines().zip(1..).map(|(line, number)| format!("{number:>4}| {line}")).collect();
    fenced("", &lines.join("\n"))
}

fn item(number: usize, placed: &Placed) -> String {
    let Comment { anchor, body, replacement, label, .. } = &placed.comment;
    let place = anchor.as_ref().map_or_else(|| "General".into(), |anchor| place(anchor, placed));
    let label = label.as_ref().map(|label| format!(" [{label}]")).unwrap_or_default();
    // A file's name may hold a line break, which must not start a heading of its own.
    let mut parts = vec![format!("## {number}. {place}{label}").replace(['\n', '\r'], "␤")];
    parts.extend(anchor.as_ref().and_then(quoted).map(|quote| fenced("", &quote)));
    parts.extend(Some(body.trim_matches('\n').trim_end().to_owned()).filter(|body| !body.is_empty()));
    parts.extend(replacement.as_deref().map(|replacement| match replacement {
        "" => "Remove the quoted text.".into(),
        _ => format!("Replace the quoted text with:\n\n{}", fenced("", replacement)),
    }));
    parts.join("\n\n")
}

/// `a.js, lines 3-4`
pub fn describe_place(anchor: &Anchor, lines: Option<Lines>) -> String {
    let Some(Lines { start, end }) = lines else { return anchor.path.clone() };
    let span = if start == end { format!("line {start}") } else { format!("lines {start}-{end}") };
    format!("{}, {span}{}", anchor.path, if anchor.side == Side::Old { " of the old version" } else { "" })
}

fn place(anchor: &Anchor, placed: &Placed) -> String {
    let lines = placed.lines.or(anchor.lines);
    let state = match placed.state {
        _ if lines.is_none() => "",
        AnchorState::Changed => " (edited since I commented)",
        AnchorState::Gone => " (as it was when I commented)",
        AnchorState::Untouched => "",
    };
    describe_place(anchor, lines) + state
}

fn quoted(anchor: &Anchor) -> Option<String> {
    if let Some(selection) = &anchor.selection {
        return Some(selection.text.clone());
    }
    let mut lines = anchor.quote.as_ref()?.lines.clone();
    if lines.len() > MAX_QUOTED_LINES {
        let middle = MAX_QUOTED_LINES / 2..lines.len() - MAX_QUOTED_LINES / 2;
        let gap = format!("[… {} …]", crate::util::text::count(middle.len(), "line"));
        lines.splice(middle, [gap]);
    }
    Some(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::api::Quote;

    fn placed(comment: Comment, lines: Option<Lines>, state: AnchorState) -> Placed {
        Placed { comment, file: None, lines, state, round: None }
    }

    #[test]
    fn comments_are_numbered_with_their_place_and_quote() {
        let anchor = Anchor {
            path: "a\n## b.md".into(),
            lines: Some(Lines { start: 1, end: 2 }),
            quote: Some(Quote { lines: vec!["```".into(), "x".into()], ..Quote::default() }),
            ..Anchor::default()
        };
        let edit =
            Comment { anchor: Some(anchor), body: "Why?".into(), replacement: Some("y".into()), ..Comment::default() };
        let comments = [
            placed(edit, Some(Lines { start: 4, end: 5 }), AnchorState::Untouched),
            placed(Comment { body: "Add a test.".into(), ..Comment::default() }, None, AnchorState::Untouched),
        ];
        assert_eq!(
            compose(&Subject::Patch { name: String::new(), text: String::new() }, Decision::Annotated, &comments, None),
            "I have reviewed the changes. Address each comment.\n\n## 1. a␤## b.md, lines 4-5\n\n````\n```\nx\n````\n\nWhy?\n\n\
             Replace the quoted text with:\n\n```\ny\n```\n\n## 2. General\n\nAdd a test."
        );
    }

    #[test]
    fn a_dismissal_and_a_bare_approval_say_nothing() {
        let subject = Subject::Text { text: String::new() };
        let comment = placed(Comment { body: "x".into(), ..Comment::default() }, None, AnchorState::Untouched);
        assert_eq!(compose(&subject, Decision::Dismissed, &[comment], None), "");
        assert_eq!(compose(&subject, Decision::Approved, &[], None), "");
    }
}
