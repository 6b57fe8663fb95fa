//! Paths inside a repository.

use std::fmt;

use serde::{Deserialize, Serialize};

/// From the top of the working tree, with forward slashes. The empty path is the top itself.
///
/// Git's names need not be UTF-8. Such a name is exact in memory, and has U+FFFD in it when shown or stored.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `other` is this path, or lies under it.
    pub fn contains(&self, other: &Self) -> bool {
        let rest = other.0.strip_prefix(self.as_bytes());
        self.is_root() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
    }

    pub fn join(&self, relative: &[u8]) -> Self {
        let separator: &[u8] = if self.is_root() { b"" } else { b"/" };
        Self([self.as_bytes(), separator, relative].concat())
    }

    /// The way to this path from `directory`, with `../` where it lies outside.
    pub fn relative_to(&self, directory: &Self) -> String {
        let (path, directory) = (self.to_string(), directory.to_string());
        let mut folders = directory.split_terminator('/').peekable();
        let mut rest = path.as_str();
        while let Some(inner) = folders.peek().and_then(|folder| rest.strip_prefix(folder)?.strip_prefix('/')) {
            rest = inner;
            folders.next();
        }
        "../".repeat(folders.count()) + rest
    }
}

impl From<&[u8]> for RepoPath {
    fn from(path: &[u8]) -> Self {
        Self(path.into())
    }
}

impl From<&str> for RepoPath {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

impl From<String> for RepoPath {
    fn from(path: String) -> Self {
        Self(path.into())
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        path.to_string()
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(formatter)
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_contains_what_is_under_it_and_not_what_starts_like_it() {
        let holds = |folder: &str, path: &str| RepoPath::from(folder).contains(&path.into());
        assert!(holds("src", "src/a") && holds("src", "src") && holds("", "src"));
        assert!(!holds("src", "src2/a") && !holds("src/a", "src"));
    }

    #[test]
    fn a_path_is_given_from_the_sessions_directory() {
        let from = |directory: &str, path: &str| RepoPath::from(path).relative_to(&directory.into());
        assert_eq!(from("", "a/b"), "a/b");
        assert_eq!(from("packages/app", "packages/app/a"), "a");
        assert_eq!(from("packages/app", "packages/apple/a"), "../apple/a");
        assert_eq!(from("packages/app", "README.md"), "../../README.md");
    }
}
