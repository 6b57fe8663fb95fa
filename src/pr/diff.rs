//! The captured diff, and where on it a comment can stand.

use serde::{Deserialize, Serialize};

use crate::review::api::{Lines, Side};
use crate::vcs::patch::{self, Line};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// The old path, for a deleted file.
    pub path: String,
    pub renamed_from: Option<String>,
    /// GitHub's word: `added`, `removed`, `modified`, `renamed`, …
    pub status: String,
    /// The hunks, with no file header. `None` for a file that is binary or too large, or has no changed line.
    pub patch: Option<String>,
}

/// What a finding or a comment is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub side: Side,
    pub lines: Option<Lines>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let side = if self.side == Side::Old { " (before the change)" } else { "" };
        match self.lines {
            None => formatter.write_str(&self.path),
            Some(Lines { start, end }) if start == end => write!(formatter, "{}:{start}{side}", self.path),
            Some(Lines { start, end }) => write!(formatter, "{}:{start}-{end}{side}", self.path),
        }
    }
}

/// Lines that GitHub takes a comment on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QuotedLines {
    pub path: String,
    pub side: Side,
    pub lines: Lines,
    pub text: Vec<String>,
}

/// The file by its name, or by the name that it had.
pub fn find<'a>(files: &'a [ChangedFile], path: &str) -> Option<&'a ChangedFile> {
    let by_old_name = || files.iter().find(|file| file.renamed_from.as_deref() == Some(path));
    files.iter().find(|file| file.path == path).or_else(by_old_name)
}

/// `None` unless all of the place's lines are in one hunk. It is never moved to a line nearby.
pub fn anchor(files: &[ChangedFile], place: &Place) -> Option<QuotedLines> {
    let (file, Lines { start, end }) = (find(files, &place.path)?, place.lines?);
    let number = |line: &Line| if place.side == Side::Old { line.old } else { line.new };
    patch::hunks(file.patch.as_deref()?).into_iter().find_map(|hunk| {
        let is_inside = |line: &Line| number(line).is_some_and(|number| (start..=end).contains(&number));
        let lines: Vec<Line> = hunk.lines.into_iter().filter(is_inside).collect();
        let (first, last) = (lines.first()?, lines.last()?);
        if (number(first), number(last)) != (Some(start), Some(end)) {
            return None;
        }
        // GitHub's left side is for deleted lines; an unchanged one is addressed on the right.
        let (side, start, end) = match (place.side, first.new, last.new) {
            (Side::New, ..) | (Side::Old, None, None) => (place.side, start, end),
            (Side::Old, Some(start), Some(end)) => (Side::New, start, end),
            (Side::Old, ..) => return None,
        };
        let text = lines.into_iter().map(|line| line.text).collect();
        Some(QuotedLines { path: file.path.clone(), side, lines: Lines { start, end }, text })
    })
}

impl ChangedFile {
    pub fn heading(&self) -> String {
        let from = self.renamed_from.as_ref().map(|old| format!(" from {old}")).unwrap_or_default();
        format!("{} ({}{from})", self.path, self.status).replace('\n', "\\n")
    }

    /// The diff for a model, each line with its numbers, so that it never has to count.
    pub fn numbered_lines(&self) -> Vec<String> {
        const LONGEST_LINE: usize = 2000;
        let number = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
        let mut lines = Vec::new();
        for hunk in patch::hunks(self.patch.as_deref().unwrap_or_default()) {
            lines.push("@@".into());
            for Line { old, new, text } in hunk.lines {
                let sign = old.map_or('+', |_| new.map_or('-', |_| ' '));
                let text = crate::util::text::shorten(&text, LONGEST_LINE);
                lines.push(format!("{:>4} {:>4} {sign}{text}", number(old), number(new)));
            }
        }
        lines
    }
}

/// The files of `git diff-tree -p`, in the form that GitHub lists them.
pub fn from_git(output: &str) -> Vec<ChangedFile> {
    // No line of a hunk can start so: each has a sign or a space before its text.
    let mut starts: Vec<usize> = output.match_indices("\ndiff --git ").map(|(at, _)| at + 1).collect();
    starts.insert(0, 0);
    starts.push(output.len());
    let mut files: Vec<ChangedFile> = Vec::new();
    for section in starts.windows(2).map(|bounds| &output[bounds[0]..bounds[1]]) {
        let (header, hunks) = section.split_at(section.find("\n@@ ").map_or(section.len(), |at| at + 1));
        let Some(file) = patch::files(header).next() else { continue };
        let (status, path, renamed_from) = match (file.old_path, file.new_path) {
            (None, Some(new)) => ("added", new, None),
            (Some(old), None) => ("removed", old, None),
            (Some(old), Some(new)) if old == new => ("modified", new, None),
            (Some(old), Some(new)) => ("renamed", new, Some(old)),
            (None, None) => continue,
        };
        let patch = (!hunks.is_empty()).then(|| hunks.to_owned());
        match files.last_mut().filter(|last| last.path == path) {
            // A file that became a link is a deletion and then an addition.
            Some(last) => {
                last.status = "modified".into();
                last.patch.get_or_insert_default().push_str(hunks);
            }
            None => files.push(ChangedFile { path, renamed_from, status: status.into(), patch }),
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::fixtures::{file, place};

    #[test]
    fn only_a_line_feed_ends_a_line() {
        let patch =
            "@@ -1 +1,4 @@\n-old\n\\ No newline at end of file\n+a\u{2028}b\n+c\x0cd\re\n+\n+last\n\\ No newline";
        let files = [file("a.js", patch)];
        assert_eq!(anchor(&files, &place("a.js", 4, 4)).unwrap().text, ["last"]);
        assert_eq!(anchor(&files, &place("a.js", 5, 5)), None);
        assert_eq!(files[0].numbered_lines().last().unwrap(), "        4 +last");
    }

    #[test]
    fn the_old_side_is_left_only_for_deleted_lines() {
        let mut files = [file("new.js", "@@ -10,3 +20,2 @@\n same\n-gone\n same too")];
        files[0].renamed_from = Some("old.js".into());
        let old = |start, end| {
            let found = anchor(&files, &Place { side: Side::Old, ..place("old.js", start, end) });
            found.map(|anchor| (anchor.path, anchor.side, anchor.lines.start, anchor.lines.end))
        };
        assert_eq!(old(11, 11), Some(("new.js".into(), Side::Old, 11, 11)));
        assert_eq!(old(10, 12), Some(("new.js".into(), Side::New, 20, 21)));
        assert_eq!(old(10, 11), None);
    }

    #[test]
    fn reads_gits_diff() {
        let files = from_git(
            "diff --git a/my a b/my a\nindex 1..2 100644\n--- a/my a\t\n+++ b/my a\t\n@@ -1 +1 @@\n-x\n+diff --git y\n\
             diff --git a/p.png b/p.png\nnew file mode 100644\nBinary files /dev/null and b/p.png differ\n\
             diff --git a/l b/l\ndeleted file mode 100644\n--- a/l\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n\
             diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+y\n\
             diff --git a/x b/y\nrename from x\nrename to y\n",
        );
        let listed: Vec<_> = files.iter().map(|file| (file.heading(), file.numbered_lines().len())).collect();
        let expected = [("my a (modified)", 3), ("p.png (added)", 0), ("l (modified)", 4), ("y (renamed from x)", 0)];
        assert_eq!(listed, expected.map(|(heading, lines)| (heading.to_owned(), lines)));
        assert_eq!(from_git(""), []);
    }
}
