//! The completion check's part of the ledger.

use serde::{Deserialize, Serialize};

use super::Tree;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CheckRecord {
    pub verdict: Option<CheckVerdict>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CheckVerdict {
    pub command: String,
    pub passed: bool,
    pub at_ms: u64,
    /// `None` outside a repository.
    pub tree: Option<Tree>,
    /// The digest of the output, with secrets masked.
    pub output: String,
    pub first_error: Option<String>,
    /// Why a pass may have been cheap.
    pub warnings: Vec<String>,
}
