//! `git status`: the branch, and what is not committed.

use super::Git;
use crate::Result;
use crate::sys::pace;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GitStatus {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` when detached.
    pub branch: Option<String>,
    pub entries: Vec<StatusEntry>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatusEntry {
    /// The two letters of the short format, such as ` M`, `R ` or `??`.
    pub code: String,
    /// From the top of the repository. Not always UTF-8.
    pub path: Vec<u8>,
    pub renamed_from: Option<Vec<u8>>,
    pub conflicted: bool,
}

impl StatusEntry {
    /// The path, and for a rename the old one too.
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(&self.path).chain(&self.renamed_from).map(Vec::as_slice)
    }

    pub fn is_untracked(&self) -> bool {
        self.code == "??"
    }

    /// Whether the file on disk differs from the staged one.
    pub fn has_unstaged_changes(&self) -> bool {
        !self.code.ends_with(' ')
    }
}

impl Git {
    /// One process, for the whole repository. Every flag overrules a setting that would change the result.
    pub async fn status(&self) -> Result<GitStatus> {
        let arguments = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--untracked-files=all",
            "--find-renames",
            "--ignore-submodules=none",
        ];
        Ok(pace::collect(parse(&self.run(&arguments, None).await?.to_vec())).await)
    }
}

/// One part of a [`GitStatus`].
pub enum Record {
    Head(Option<String>),
    Branch(Option<String>),
    Entry(StatusEntry),
}

#[cfg(test)]
impl GitStatus {
    pub fn of(output: &str) -> Self {
        let mut status = Self::default();
        status.extend(parse(output.as_bytes()));
        status
    }
}

impl Extend<Record> for GitStatus {
    fn extend<I: IntoIterator<Item = Record>>(&mut self, records: I) {
        for record in records {
            match record {
                Record::Head(head) => self.head = head,
                Record::Branch(branch) => self.branch = branch,
                Record::Entry(entry) => self.entries.push(entry),
            }
        }
    }
}

pub fn parse(output: &[u8]) -> impl Iterator<Item = Record> {
    let mut parts = output.split(|&byte| byte == 0);
    std::iter::from_fn(move || Some(record(parts.next()?, &mut parts))).flatten()
}

/// A rename takes its old path from `rest`.
fn record<'a>(line: &[u8], rest: &mut impl Iterator<Item = &'a [u8]>) -> Option<Record> {
    // The path is the last field, and the only one that can hold a space.
    let field_count = match line.first()? {
        b'#' => 3,
        b'?' => 2,
        b'1' => 9,
        b'2' => 10,
        b'u' => 11,
        _ => return None,
    };
    let fields: Vec<&[u8]> = line.splitn(field_count, |&byte| byte == b' ').collect();
    let last = *fields.get(field_count - 1)?;
    let value = |absent: &[u8]| (last != absent).then(|| String::from_utf8_lossy(last).into_owned());
    match (line[0], fields[1]) {
        (b'#', b"branch.oid") => Some(Record::Head(value(b"(initial)"))),
        (b'#', b"branch.head") => Some(Record::Branch(value(b"(detached)"))),
        (b'#', _) => None,
        (kind, code) => Some(Record::Entry(StatusEntry {
            code: if kind == b'?' { "??".into() } else { String::from_utf8_lossy(code).replace('.', " ") },
            path: last.to_vec(),
            renamed_from: (kind == b'2').then(|| rest.next().unwrap_or_default().to_vec()),
            conflicted: kind == b'u',
        })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_kind_of_entry() {
        let output = "# branch.oid abc\0# branch.head (detached)\0\
            1 .M N... 100644 100644 100644 a a my notes.txt\0\
            2 R. N... 100644 100644 100644 a a R100 문서/new.md\0? old.md\0\
            u UU N... 100644 100644 100644 100644 a b c both.rs\0? fresh file\0";
        let status = GitStatus::of(output);
        assert_eq!((status.head.as_deref(), status.branch), (Some("abc"), None));
        let entries: Vec<_> =
            status.entries.iter().map(|entry| (entry.code.as_str(), str::from_utf8(&entry.path).unwrap())).collect();
        assert_eq!(entries, [(" M", "my notes.txt"), ("R ", "문서/new.md"), ("UU", "both.rs"), ("??", "fresh file")]);
        assert_eq!(status.entries[1].renamed_from.as_deref(), Some(&b"? old.md"[..]));
        assert!(status.entries[2].conflicted);
    }
}
