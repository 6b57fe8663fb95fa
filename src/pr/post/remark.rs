//! One thing to say in a review: an agent's finding, or a comment from the review page.

use super::markdown::sanitize;
use super::marks::FindingMarker;
use crate::pr::diff::{ChangedFile, Place};
use crate::pr::finding::{Finding, FindingStatus};
use crate::util::{secrets, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    pub place: Option<Place>,
    pub label: Option<String>,
    pub text: String,
    pub suggestion: Option<String>,
    pub mark: Option<FindingMarker>,
    pub source: Author,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// Written or kept by a person, so never shortened or left out.
    Person,
    Agent(FindingStatus),
}

impl Remark {
    pub fn of(finding: &Finding, files: &[ChangedFile]) -> Self {
        Self {
            place: Some(finding.place.clone()),
            label: Some(finding.label()),
            text: finding.text(),
            suggestion: finding.suggestion.clone(),
            // Without a mark, the next run takes it up again.
            mark: (finding.status != FindingStatus::Unvalidated).then(|| FindingMarker::of(finding, files)),
            source: Author::Agent(finding.status),
        }
    }

    /// As an inline comment. `can_replace` says that the comment is on the very lines that the suggestion is for.
    pub fn inline(&self, can_replace: bool) -> String {
        let label = self.label.as_ref().map(|label| format!("**{label}:** ")).unwrap_or_default();
        self.with_mark([sanitize(&format!("{label}{}", self.text)), self.replacement(can_replace)])
    }

    /// As a part of the review's body.
    pub fn in_full(&self) -> String {
        self.with_mark([sanitize(&self.heading()), sanitize(&self.text), self.replacement(false)])
    }

    /// For a body that is running out of room.
    pub fn in_brief(&self) -> String {
        let title = text::shorten(self.text.lines().next().unwrap_or_default(), 120);
        self.with_mark([sanitize(&format!("{}: {title}", self.heading()))])
    }

    fn heading(&self) -> String {
        let label = self.label.as_ref().map(|label| format!("**{label}**"));
        let place = self.place.as_ref().map(|place| text::code_span(&place.to_string()));
        label.into_iter().chain(place).collect::<Vec<_>>().join(" at ")
    }

    fn replacement(&self, can_replace: bool) -> String {
        let Some(suggestion) = &self.suggestion else { return String::new() };
        let masked = secrets::mask(suggestion.strip_suffix('\n').unwrap_or(suggestion));
        // Committing it would write the mask into the code.
        match (can_replace && !masked.contains(secrets::MASK), suggestion.is_empty()) {
            (true, true) => "```suggestion\n```".into(),
            (true, false) => text::fenced("suggestion", &masked),
            (false, true) => "Suggested: remove this.".into(),
            (false, false) => format!("Suggested:\n\n{}", text::fenced("", &masked)),
        }
    }

    fn with_mark(&self, parts: impl IntoIterator<Item = String>) -> String {
        paragraphs(parts.into_iter().chain(self.mark.as_ref().map(FindingMarker::hidden)))
    }
}

/// Those of `parts` that are not empty, with blank lines between.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
