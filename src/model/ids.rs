//! A type for each kind of id, so that one cannot be passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }
    };
}

id! {
    /// One of OpenCode's sessions.
    SessionId
}

id! {
    CommitId
}

id! {
    /// A file's content, or for a submodule its commit.
    ObjectId
}

id! {
    /// The files of a commit, of the index or of a snapshot, in the form that git stores: after its conversions.
    TreeId
}

id! {
    /// The bytes and modes of a working tree. Equal content has an equal id, whatever is staged or committed.
    SnapshotId
}

impl SessionId {
    /// The id with nothing in it that a file system would read specially.
    pub fn file_name(&self) -> String {
        self.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
    }
}
