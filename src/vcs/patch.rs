//! Unified diffs, from git or from `diff -u`. Forgiving, since people paste and mail them: text
//! around the diff is skipped, and a hunk that is cut short keeps what it has.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FilePatch {
    /// `None` for a new file.
    pub old_path: Option<String>,
    /// `None` for a deleted file.
    pub new_path: Option<String>,
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    pub binary: bool,
    pub hunks: Vec<PatchHunk>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PatchHunk {
    pub lines: Vec<Line>,
}

/// A line that is in both versions has both numbers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// Without its line ending.
    pub text: String,
}

/// The part of a diff that is about one file, one at a time, so that a caller can pause between them.
pub fn files(patch: &str) -> impl Iterator<Item = FilePatch> {
    let mut lines = patch.lines().peekable();
    std::iter::from_fn(move || next_file(&mut lines))
}

/// Hunks with no file header, as in GitHub's `patch` field.
pub fn hunks(patch: &str) -> Vec<PatchHunk> {
    read_hunks(&mut patch.lines().peekable())
}

type PatchLines<'a> = std::iter::Peekable<std::str::Lines<'a>>;

fn next_file(lines: &mut PatchLines) -> Option<FilePatch> {
    let mut file = FilePatch::default();
    loop {
        if let Some(names) = lines.next_if(|line| line.starts_with("diff --git ")) {
            read_git_header(&names["diff --git ".len()..], lines, &mut file);
            read_names(lines, &mut file);
            break;
        }
        let mut ahead = lines.clone();
        if read_names(&mut ahead, &mut file) {
            *lines = ahead;
            break;
        }
        lines.next()?;
    }
    file.hunks = read_hunks(lines);
    Some(file)
}

fn read_git_header(names: &str, lines: &mut PatchLines, file: &mut FilePatch) {
    // Both names are the same here, so they part in the middle; or else later lines give them.
    let middle = names.len() / 2;
    if let (Some(old), Some(new)) = (names.get(..middle), names.get(middle + 1..)) {
        let (old, new) = without_prefixes(Some(unquote(old)), Some(unquote(new)));
        if old == new {
            (file.old_path, file.new_path) = (old, new);
        }
    }
    let is_header = |line: &&str| !["diff --git ", "--- ", "@@"].iter().any(|start| line.starts_with(start));
    while let Some(line) = lines.next_if(is_header) {
        let after = |key: &str| line.strip_prefix(key);
        let mode = |text| u32::from_str_radix(text, 8).ok();
        if let Some(name) = after("rename from ").or(after("copy from ")) {
            file.old_path = Some(unquote(name));
        } else if let Some(name) = after("rename to ").or(after("copy to ")) {
            file.new_path = Some(unquote(name));
        } else if let Some(text) = after("old mode ") {
            file.old_mode = mode(text);
        } else if let Some(text) = after("new mode ") {
            file.new_mode = mode(text);
        } else if let Some(text) = after("new file mode ") {
            (file.old_path, file.new_mode) = (None, mode(text));
        } else if let Some(text) = after("deleted file mode ") {
            (file.new_path, file.old_mode) = (None, mode(text));
        } else if let Some((_, text)) = after("index ").and_then(|rest| rest.split_once(' ')) {
            (file.old_mode, file.new_mode) = (mode(text), mode(text));
        }
        file.binary |= line.starts_with("Binary files ") || line == "GIT binary patch";
    }
}

/// Reads a `---` and a `+++` line, if they come next.
fn read_names(lines: &mut PatchLines, file: &mut FilePatch) -> bool {
    let mut name = |marker: &str| {
        let rest = &lines.next_if(|line| line.starts_with(marker))?[marker.len()..];
        // A date may follow a tab.
        let name = unquote(rest.split('\t').next().unwrap_or(rest));
        Some((name != "/dev/null").then_some(name))
    };
    let Some((old, new)) = name("--- ").and_then(|old| Some((old, name("+++ ")?))) else { return false };
    if file.old_path.is_none() && file.new_path.is_none() {
        (file.old_path, file.new_path) = without_prefixes(old, new);
    }
    true
}

/// Takes off `a/` and `b/`, or whatever pair of directories stands for the two versions.
fn without_prefixes(old: Option<String>, new: Option<String>) -> (Option<String>, Option<String>) {
    let rest =
        |name: &Option<String>| name.as_deref().and_then(|name| name.split_once('/')).map(|(_, rest)| rest.to_owned());
    let starts = |name: &Option<String>, prefix| name.as_deref().is_none_or(|name| name.starts_with(prefix));
    let is_prefixed =
        (old != new && rest(&old).is_some() && rest(&old) == rest(&new)) || (starts(&old, "a/") && starts(&new, "b/"));
    if is_prefixed { (rest(&old), rest(&new)) } else { (old, new) }
}

/// Undoes git's C-style quoting.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return name.into() };
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
    while let Some((&first, tail)) = rest.split_first() {
        let (byte, tail) = match (first, tail) {
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..]) => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), tail)
            }
            (b'\\', [letter, tail @ ..]) => {
                (b"abtnvfr".iter().position(|known| known == letter).map_or(*letter, |index| index as u8 + 7), tail)
            }
            _ => (first, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The lines that a hunk has still to give on one side.
type Span = std::ops::Range<u32>;

fn read_hunks(lines: &mut PatchLines) -> Vec<PatchHunk> {
    let mut hunks = Vec::new();
    while let Some((mut old, mut new)) = lines.peek().and_then(|line| hunk_header(line)) {
        lines.next();
        let mut hunk = PatchHunk::default();
        while let Some(line) = lines.peek() {
            let (old, new) = match line.as_bytes().first() {
                Some(b'\\') => (None, None),
                Some(b'-') if !old.is_empty() => (old.next(), None),
                Some(b'+') if !new.is_empty() => (None, new.next()),
                // Editors trim the space off an empty line of context.
                Some(b' ') | None if !old.is_empty() && !new.is_empty() => (old.next(), new.next()),
                _ => break,
            };
            if old.is_some() || new.is_some() {
                hunk.lines.push(Line { old, new, text: line.get(1..).unwrap_or_default().into() });
            }
            lines.next();
        }
        hunks.push(hunk);
    }
    hunks
}

fn hunk_header(line: &str) -> Option<(Span, Span)> {
    let mut fields = line.strip_prefix("@@ ")?.split(' ');
    let mut span = |sign| {
        let field = fields.next()?.strip_prefix(sign)?;
        let (start, count) = field.split_once(',').unwrap_or((field, "1"));
        let start: u32 = start.parse().ok()?;
        Some(start..start.checked_add(count.parse().ok()?)?)
    };
    Some((span('-')?, span('+')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(patch: &str) -> Vec<(Option<String>, Option<String>)> {
        files(patch).map(|file| (file.old_path, file.new_path)).collect()
    }

    #[test]
    fn reads_names_in_every_spelling() {
        let same = |name: &str| vec![(Some(name.to_owned()), Some(name.to_owned()))];
        assert_eq!(
            names("diff --git a/my notes.txt b/my notes.txt\nold mode 100644\nnew mode 100755\n"),
            same("my notes.txt")
        );
        assert_eq!(names("diff --git i/x w/x\n--- i/x\n+++ w/x\n"), same("x"));
        assert_eq!(names("diff --git src/x src/x\n--- src/x\n+++ src/x\n"), same("src/x"));
        assert_eq!(names("diff --git \"a/\\353\\254\\270\\t\" \"b/\\353\\254\\270\\t\"\n"), same("문\t"));
        assert_eq!(names("Hello\n--- old/x\t2026-01-01\n+++ new/x\t2026-01-02\n"), same("x"));
        assert_eq!(
            names("diff --git a/x b/long\nrename from x\nrename to long\n"),
            [(Some("x".into()), Some("long".into()))]
        );
        let unrelated = names("diff --git a/x b/longer\n--- a/x\n+++ b/longer\n");
        assert_eq!(unrelated, [(Some("x".into()), Some("longer".into()))]);
        assert_eq!(names("--- /dev/null\n+++ b/x\n"), [(None, Some("x".into()))]);
    }

    #[test]
    fn a_deleted_line_that_looks_like_a_header_is_a_line() {
        let parsed: Vec<_> =
            files("--- a/x\r\n+++ b/x\r\n@@ -4,2 +4,2 @@\r\n--- a\r\n+++ b\r\n\r\n\\ No newline\r\n-- \r\n2.47\r\n")
                .collect();
        let line = |old, new, text: &str| Line { old, new, text: text.into() };
        assert_eq!(parsed.len(), 1);
        assert_eq!(
            parsed[0].hunks[0].lines,
            [line(Some(4), None, "-- a"), line(None, Some(4), "++ b"), line(Some(5), Some(5), "")]
        );
    }
}
