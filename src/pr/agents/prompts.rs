//! The request to each agent. Whatever an author or another agent wrote is inside a fence that it cannot close.

use super::answers::{self, Plan};
use super::packets::{DiffChunk, Packet};
use crate::pr::diff::ChangedFile;
use crate::pr::finding::Finding;
use crate::pr::pin::Pinned;
use crate::pr::post::marks::EarlierPost;
use crate::pr::post::remark::paragraphs;
use crate::pr::scope::{self, Lens, Scope};
use crate::util::text::{fenced, shorten};

const LONGEST_DESCRIPTION: usize = 6000;
const FILE_LIST_BYTES: usize = 24_000;
/// For the orchestrator and for a validator, which can read the rest.
const DIFF_BYTES: usize = 64_000;
const EARLIER_BYTES: usize = 8000;

/// What every request of one review says.
pub struct PromptContext {
    /// It starts each request, so that a provider can cache it.
    common: String,
}

fn section(heading: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("## {heading}\n{}", text.trim_end()) }
}

fn quoted(heading: &str, text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { section(heading, &fenced("", text.trim_end_matches('\n'))) }
}

/// Those of `parts` that fit in `limit` bytes, and a line that counts the rest.
fn within<T: AsRef<str>>(limit: usize, parts: impl IntoIterator<Item = T>) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for part in parts {
        if text.len() + part.as_ref().len() <= limit { text += part.as_ref() } else { left_out += 1 }
    }
    if left_out == 0 { text } else { format!("{text}({left_out} more not shown)") }
}

fn questions(lenses: impl IntoIterator<Item = Lens>) -> String {
    lenses.into_iter().map(|lens| format!("- {}: {}\n", lens.name(), lens.question())).collect()
}

impl PromptContext {
    pub fn new(pinned: &Pinned, rules: &str) -> Self {
        let description = shorten(&format!("{}\n\n{}", pinned.title, pinned.description), LONGEST_DESCRIPTION);
        let rules = section("The repository's rules, from the base commit", rules);
        Self { common: paragraphs([rules, quoted("What the author says of the change", &description)]) }
    }

    fn request(&self, instructions: &str, sections: impl IntoIterator<Item = String>) -> String {
        paragraphs([self.common.clone(), section("Your request", instructions)].into_iter().chain(sections))
    }

    pub fn plan(&self, scope: &Scope, files: &[ChangedFile], chunks: &[DiffChunk]) -> String {
        let (counts, required) = (answers::task_counts(scope), scope::names(scope.required()));
        let others =
            if scope.is_limited() { "Use no other lens" } else { "Add another only where this diff calls for it" };
        let limits = format!(
            "Make {} to {} tasks that together cover: {required}. {others}.\n{}",
            counts.start(),
            counts.end(),
            questions(scope.allowed())
        );
        let sections = [
            section("Lenses", &limits),
            quoted("Changed files", &within(FILE_LIST_BYTES, files.iter().map(|file| file.heading() + "\n"))),
            quoted("Diff", &within(DIFF_BYTES, chunks.iter().map(|chunk| &chunk.text))),
        ];
        self.request(include_str!("prompts/plan.md"), sections)
    }

    pub fn discover(&self, plan: &Plan, packet: &Packet) -> String {
        let diff: String = packet.chunks.iter().map(|chunk| chunk.text.as_str()).collect();
        let sections = [
            quoted("The change, as the planner sees it", &plan.summary),
            section(&format!("Task: {}", packet.name), &fenced("", &packet.task.focus)),
            section("Your lenses", &questions(packet.task.lenses.iter().copied())),
            quoted("Your part of the diff", &diff),
        ];
        self.request(include_str!("prompts/discover.md"), sections)
    }

    pub fn merge(&self, candidates: &[Finding]) -> String {
        let entry = |(index, it): (usize, &Finding)| {
            let gist = shorten(&it.body.replace('\n', " "), 300);
            format!("{}. {}: {}\n   Cause: {}\n   {gist}\n", index + 1, it.place, it.title, it.root_cause)
        };
        let list = within(DIFF_BYTES, candidates.iter().enumerate().map(entry));
        self.request(include_str!("prompts/merge.md"), [quoted("Candidates", &list)])
    }

    pub fn validate(&self, candidate: &Finding, chunks: &[DiffChunk], earlier: &[&EarlierPost]) -> String {
        let Finding { place, severity, lens, .. } = candidate;
        let claim = format!("{place}\n{severity:?}, {}\n{}", lens.name(), candidate.text());
        // Of a long file's chunks, the one that has the line comes first.
        let mut own: Vec<&str> = chunks.iter().filter(|it| it.path == place.path).map(|it| it.text.as_str()).collect();
        let number = format!(" {} ", place.lines.map_or(0, |lines| lines.end));
        own.sort_by_key(|text| !text.lines().any(|line| line.get(..14).unwrap_or(line).contains(&number)));
        let earlier = within(EARLIER_BYTES, earlier.iter().map(|posted| format!("{}\n---\n", posted.excerpt)));
        let sections = [
            quoted("Candidate", &claim),
            quoted("Its suggestion for those lines", candidate.suggestion.as_deref().unwrap_or_default()),
            quoted("Comments that an earlier review posted on this file", &earlier),
            quoted("The file's diff", &within(DIFF_BYTES, own)),
        ];
        self.request(include_str!("prompts/validate.md"), sections)
    }
}
