//! Which files differ between two states, from git's plumbing, which no diff setting affects.

use super::Git;
use crate::Result;
use crate::sys::pace;

pub const SYMLINK: u32 = 0o120_000;
pub const SUBMODULE: u32 = 0o160_000;

/// The two states to compare. Each string is the id of a commit or a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Comparison {
    TreeToDisk(String),
    TreeToIndex(String),
    IndexToDisk,
    Trees(String, String),
}

impl Comparison {
    pub fn ends_on_disk(&self) -> bool {
        matches!(self, Self::TreeToDisk(_) | Self::IndexToDisk)
    }
}

/// A file on one side of a change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeEntry {
    /// From the top of the repository. Not always UTF-8.
    pub path: Vec<u8>,
    pub mode: u32,
    /// `None` for a file that is only on disk.
    pub object: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

impl Change {
    pub fn path(&self) -> &[u8] {
        self.new.as_ref().or(self.old.as_ref()).map_or(&[], |version| &version.path)
    }
}

impl Git {
    /// Untracked files are not listed. A file on disk that has only been touched may be.
    pub async fn changes(&self, comparison: &Comparison) -> Result<Vec<Change>> {
        let (command, states): (&str, &[&str]) = match comparison {
            Comparison::TreeToDisk(tree) => ("diff-index", &[tree]),
            Comparison::TreeToIndex(tree) => ("diff-index", &["--cached", tree]),
            Comparison::IndexToDisk => ("diff-files", &[]),
            Comparison::Trees(old, new) => ("diff-tree", &["-r", old, new]),
        };
        let flags = [command, "--raw", "-z", "--no-abbrev", "-M", "-l1000", "--ignore-submodules=none"];
        let output = self.run(&[&flags, states, &["--"]].concat(), None).await?.to_vec();
        Ok(pace::collect(parse(&output)).await)
    }

    /// The id of the tree with no files, which depends on the repository's hash function.
    pub async fn empty_tree(&self) -> Result<String> {
        self.line(&["hash-object", "-t", "tree", "--stdin"]).await
    }
}

pub fn parse(output: &[u8]) -> impl Iterator<Item = Change> {
    let mut parts = output.split(|&byte| byte == 0);
    let mut changes = std::iter::from_fn(move || Some(change(parts.next()?, &mut parts))).flatten().peekable();
    std::iter::from_fn(move || {
        let change = changes.next()?;
        // A conflicted file comes twice: bare, then against our side.
        Some(changes.next_if(|next| next.path() == change.path()).unwrap_or(change))
    })
}

/// Takes the one or two `paths` that follow `header`.
fn change<'a>(header: &[u8], paths: &mut impl Iterator<Item = &'a [u8]>) -> Option<Change> {
    let (header, old_path) = (String::from_utf8_lossy(header), paths.next()?);
    let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
    let [old_mode, new_mode, old_object, new_object, status] = fields[..] else { return None };
    let new_path = if status.starts_with(['R', 'C']) { paths.next().unwrap_or_default() } else { old_path };
    let version = |path: &[u8], mode, object: &str| {
        let mode = u32::from_str_radix(mode, 8).ok().filter(|&mode| mode != 0)?;
        Some(TreeEntry {
            path: path.to_vec(),
            mode,
            object: object.contains(|digit| digit != '0').then(|| object.into()),
        })
    };
    let (old, new) = (version(old_path, old_mode, old_object), version(new_path, new_mode, new_object));
    (old.is_some() || new.is_some()).then_some(Change { old, new })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_renames_and_files_on_disk() {
        let changes: Vec<Change> =
            parse(b":100644 100755 aa 00 R090\0old name\0new\xff\0:100644 000000 bb 00 D\0gone\0").collect();
        let old = TreeEntry { path: b"old name".to_vec(), mode: 0o100_644, object: Some("aa".into()) };
        let new = TreeEntry { path: b"new\xff".to_vec(), mode: 0o100_755, object: None };
        assert_eq!(changes[0], Change { old: Some(old), new: Some(new) });
        assert_eq!((changes[1].path(), &changes[1].new), (&b"gone"[..], &None));
    }
}
