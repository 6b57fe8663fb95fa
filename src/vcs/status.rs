//! `git status`: the branch, and what is not committed.

use std::collections::BTreeSet;

use super::checkout::{self, Layout};
use super::error::Result;
use super::filters::Conversion;
use super::git::Git;
use crate::model::{CommitId, RepoPath};
use crate::sys::{fs, pace, path};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GitStatus {
    /// `None` before the first commit.
    pub head: Option<CommitId>,
    /// `None` when detached.
    pub branch: Option<String>,
    pub entries: Vec<StatusEntry>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatusEntry {
    /// The two letters of the short format, such as ` M`, `R ` or `??`.
    pub code: String,
    pub path: RepoPath,
    pub renamed_from: Option<RepoPath>,
}

impl StatusEntry {
    pub fn is_untracked(&self) -> bool {
        self.code == "??"
    }
}

impl Git {
    /// For the whole repository, with no filter run.
    pub async fn status(&self) -> Result<GitStatus> {
        let layout = Layout::find(&self.directory, &self.environment).await?;
        let at_root = Git::new(&layout.root, &self.environment);
        let settings = at_root.conversion_settings().await?;
        let mut git = at_root.clone().without_filters(&settings);
        // Git asks each submodule for its status too, and one may have filters of its own.
        if fs::metadata(&path::join(&[&layout.root, ".gitmodules"])).await.is_ok() {
            for nested in checkout::list(layout.clone(), &self.environment).await?.iter().skip(1) {
                git = git.without_filters(&nested.git.conversion_settings().await?);
            }
        }

        let mut status = git.plain_status().await?;
        if settings.has_filters() {
            let modified = status.entries.iter().filter(|entry| entry.code == " M");
            let conversions = at_root.conversions(&settings, modified.map(|entry| entry.path.as_bytes())).await?;
            let filtered = conversions.into_iter().filter(|(_, conversion)| *conversion == Conversion::Filter);
            let filtered: BTreeSet<RepoPath> = filtered.map(|(path, _)| path).collect();
            let unwritten = at_root.unwritten(&layout, &filtered).await?;
            status.entries.retain(|entry| !unwritten.contains(&entry.path));
        }
        Ok(status)
    }

    /// Whether `HEAD` has been set, or a file that is not committed has been written or deleted, since `since_ms`.
    pub async fn has_changed_since(&self, since_ms: f64) -> bool {
        let (Ok(layout), Ok(status)) = futures::join!(Layout::find(&self.directory, &self.environment), self.status())
        else {
            return false;
        };
        let reflog = path::join(&[&layout.git_directory, "logs", "HEAD"]);
        let files = status.entries.iter().map(|entry| path::join(&[&layout.root, &entry.path.to_string()]));
        for mut file in [reflog].into_iter().chain(files) {
            // A deletion shows in the time of the nearest directory that is left.
            while file.len() >= layout.root.len() {
                match fs::link_metadata(&file).await {
                    Ok(found) if found.modified_ms.floor() > since_ms => return true,
                    Ok(_) => break,
                    Err(_) => file = path::parent(&file),
                }
            }
        }
        false
    }

    /// Every flag overrules a setting that would change the result.
    async fn plain_status(&self) -> Result<GitStatus> {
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
    Head(Option<CommitId>),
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
        (b'#', b"branch.oid") => Some(Record::Head(value(b"(initial)").map(CommitId::from))),
        (b'#', b"branch.head") => Some(Record::Branch(value(b"(detached)"))),
        (b'#', _) => None,
        (kind, code) => Some(Record::Entry(StatusEntry {
            code: if kind == b'?' { "??".into() } else { String::from_utf8_lossy(code).replace('.', " ") },
            path: last.into(),
            renamed_from: (kind == b'2').then(|| rest.next().unwrap_or_default().into()),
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
        let entries: Vec<_> = status
            .entries
            .iter()
            .map(|entry| (entry.code.as_str(), str::from_utf8(entry.path.as_bytes()).unwrap()))
            .collect();
        assert_eq!(entries, [(" M", "my notes.txt"), ("R ", "문서/new.md"), ("UU", "both.rs"), ("??", "fresh file")]);
        assert_eq!(status.entries[1].renamed_from, Some("? old.md".into()));
    }
}
