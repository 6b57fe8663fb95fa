//! The hidden marks by which a later run knows what has been posted.

use serde::{Deserialize, Serialize};

use crate::pr::diff::{self, ChangedFile};
use crate::pr::finding::{Finding, words};
use crate::text;

const FINDING_MARKER: &str = "<!-- signoff-finding: ";
const DIGITS: usize = 12;

/// A finding, told without line numbers, since those move.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The file, the lens, and the text of the longest line flagged.
    code: String,
    /// The file and the title.
    title: String,
}

/// A review or an inline comment of an earlier run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posted {
    /// Set for an inline comment.
    pub path: Option<String>,
    /// Its start, for a validator to compare a candidate with.
    pub excerpt: String,
    marks: Vec<Mark>,
}

impl Mark {
    pub fn of(finding: &Finding, files: &[ChangedFile]) -> Self {
        let title = hash(finding, &words(&finding.title));
        let longest = flagged_lines(finding, files).into_iter().max_by_key(String::len);
        Self { code: longest.map_or_else(|| title.clone(), |line| code_hash(finding, &line)), title }
    }

    /// From the start of `text`, as [`std::fmt::Display`] wrote it.
    pub fn read(text: &str) -> Option<Self> {
        let is_hash = |part: &&str| part.len() == DIGITS && part.bytes().all(|digit| digit.is_ascii_hexdigit());
        let mut hashes = text.split(['-', ' ']).take_while(is_hash);
        Some(Self { code: hashes.next()?.into(), title: hashes.next()?.into() })
    }

    pub fn hidden(&self) -> String {
        format!("{FINDING_MARKER}{self} -->")
    }
}

impl std::fmt::Display for Mark {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}-{}", self.code, self.title)
    }
}

fn hash(finding: &Finding, content: &str) -> String {
    text::digest(format!("{}\0{content}", finding.place.path))[..DIGITS].into()
}

fn code_hash(finding: &Finding, line: &str) -> String {
    hash(finding, &format!("{}\0{line}", finding.lens.name()))
}

fn flagged_lines(finding: &Finding, files: &[ChangedFile]) -> Vec<String> {
    let lines = diff::anchor(files, &finding.place).map(|anchor| anchor.text).unwrap_or_default();
    lines.iter().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
}

impl Posted {
    /// `None` for text that holds no finding of ours.
    pub fn read(path: Option<String>, body: &str) -> Option<Self> {
        let marks: Vec<Mark> = body.lines().filter_map(|line| Mark::read(line.strip_prefix(FINDING_MARKER)?)).collect();
        let excerpt = text::shorten(body.split(FINDING_MARKER).next()?.trim(), 400);
        (!marks.is_empty()).then_some(Self { path, excerpt, marks })
    }
}

/// Drops the findings that have been posted. A mark stands for one finding, so the same
/// mistake on a second, identical line is still new.
pub fn drop_repeats(findings: &mut Vec<Finding>, posted: &[Posted], files: &[ChangedFile]) {
    let mut marks: Vec<&Mark> = posted.iter().flat_map(|posted| &posted.marks).collect();
    findings.retain(|finding| {
        let title = hash(finding, &words(&finding.title));
        let lines: Vec<String> = flagged_lines(finding, files).iter().map(|line| code_hash(finding, line)).collect();
        let by_code = || marks.iter().position(|mark| lines.contains(&mark.code));
        let earlier = marks.iter().position(|mark| mark.title == title).or_else(by_code);
        earlier.map(|index| marks.swap_remove(index)).is_none()
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::fixtures::{file, finding};
    use crate::pr::scope::Lens;

    #[test]
    fn a_finding_is_known_again_after_its_line_moved_and_its_words_changed() {
        let before = [file("a", "@@ -0,0 +1,2 @@\n+free(p);\n+}")];
        let after = [file("a", "@@ -0,0 +1,6 @@\n+x\n+y\n+z\n+  free(p);\n+}\n+free(p);")];
        let comment = format!("Double free\r\n\r\n{}\r\n", Mark::of(&finding("a", 1, 2), &before).hidden());
        let posted = [Posted::read(Some("a".into()), &comment).unwrap()];
        assert_eq!(posted[0].excerpt, "Double free");

        let other_lens = Finding { lens: Lens::Tests, ..finding("a", 4, 5) };
        let mut findings = vec![finding("a", 1, 1), other_lens, finding("a", 4, 4), finding("a", 6, 6)];
        drop_repeats(&mut findings, &posted, &after);
        assert_eq!(
            findings.iter().map(|finding| finding.place.to_string()).collect::<Vec<_>>(),
            ["a:1", "a:4-5", "a:6"]
        );
    }
}
