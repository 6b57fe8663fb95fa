//! Why an operation on a repository failed.

use std::fmt;

use crate::{Error, ErrorKind};

pub type Result<T> = std::result::Result<T, VcsError>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum VcsError {
    NotARepository {
        directory: String,
    },
    /// The directory lies in a repository that ignores it, so git knows none of its files.
    Ignored {
        directory: String,
    },
    GitMissing,
    TimedOut {
        command: String,
        seconds: u64,
    },
    Killed {
        command: String,
        signal: String,
    },
    Failed {
        command: String,
        stderr: String,
    },
    /// A file of ours could not be used, or git could not be read.
    Io(Error),
}

impl From<Error> for VcsError {
    fn from(error: Error) -> Self {
        Self::Io(error)
    }
}

impl From<VcsError> for Error {
    fn from(error: VcsError) -> Self {
        match error {
            VcsError::NotARepository { directory } => Self::new(format!("{directory} is not in a git repository")),
            VcsError::Ignored { directory } => Self::new(format!("{directory} is ignored by the repository around it")),
            VcsError::GitMissing => Self::new("git was not found").with_hint("Install it, and put it on the PATH."),
            VcsError::TimedOut { command, seconds } => {
                Self::new(format!("git {command} did not finish in {seconds} seconds."))
            }
            VcsError::Killed { command, signal } => Self::new(format!("git {command} was ended by {signal}")),
            VcsError::Failed { command, stderr } if stderr.contains("No space left") => {
                Self::new(format!("git {command} failed: {stderr}")).with_kind(ErrorKind::NoSpace)
            }
            VcsError::Failed { command, stderr } => Self::new(format!("git {command} failed: {stderr}")),
            VcsError::Io(error) => error,
        }
    }
}

impl fmt::Display for VcsError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Error::from(self.clone()).fmt(formatter)
    }
}
