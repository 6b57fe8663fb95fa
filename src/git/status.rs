//! `git status`: the branch, and what is not committed.

use super::Git;
use crate::Result;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` when detached.
    pub branch: Option<String>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The two letters of the short format, such as ` M`, `R ` or `??`.
    pub code: String,
    /// From the top of the repository. Not always UTF-8.
    pub path: Vec<u8>,
    pub renamed_from: Option<Vec<u8>>,
    pub conflicted: bool,
}

impl Entry {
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
    pub async fn status(&self) -> Result<Status> {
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
        Ok(parse(&self.run(&arguments, None).await?.to_vec()))
    }
}

pub fn parse(output: &[u8]) -> Status {
    let mut status = Status::default();
    let mut records = output.split(|&byte| byte == 0);
    while let Some(record) = records.next() {
        // The path is the last field, and the only one that can hold a space.
        let field_count = match record.first() {
            Some(b'#') => 3,
            Some(b'?') => 2,
            Some(b'1') => 9,
            Some(b'2') => 10,
            Some(b'u') => 11,
            _ => continue,
        };
        let fields: Vec<&[u8]> = record.splitn(field_count, |&byte| byte == b' ').collect();
        let Some(&last) = fields.get(field_count - 1) else { continue };
        let value = |absent: &[u8]| (last != absent).then(|| String::from_utf8_lossy(last).into_owned());
        match (record[0], fields[1]) {
            (b'#', b"branch.oid") => status.head = value(b"(initial)"),
            (b'#', b"branch.head") => status.branch = value(b"(detached)"),
            (b'#', _) => {}
            (kind, code) => status.entries.push(Entry {
                code: if kind == b'?' { "??".into() } else { String::from_utf8_lossy(code).replace('.', " ") },
                path: last.to_vec(),
                renamed_from: (kind == b'2').then(|| records.next().unwrap_or_default().to_vec()),
                conflicted: kind == b'u',
            }),
        }
    }
    status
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
        let status = parse(output.as_bytes());
        assert_eq!((status.head.as_deref(), status.branch), (Some("abc"), None));
        let entries: Vec<_> =
            status.entries.iter().map(|entry| (entry.code.as_str(), str::from_utf8(&entry.path).unwrap())).collect();
        assert_eq!(entries, [(" M", "my notes.txt"), ("R ", "문서/new.md"), ("UU", "both.rs"), ("??", "fresh file")]);
        assert_eq!(status.entries[1].renamed_from.as_deref(), Some(&b"? old.md"[..]));
        assert!(status.entries[2].conflicted);
    }
}
