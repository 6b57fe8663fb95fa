//! The completion check's part of the ledger.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Tree;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CheckRecord {
    pub verdict: Option<CheckVerdict>,
    /// The check that the user set for this session.
    pub armed: Option<Script>,
    /// It has not run since it was set, so an earlier pass does not count.
    pub is_newly_armed: bool,
    /// Turns a project's default off too.
    pub off: bool,
    /// The digest of the untrusted check that the user was last shown.
    pub shown: Option<String>,
    /// Kept from a first failure until the next pass.
    pub baseline: Option<Baseline>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CheckVerdict {
    /// With secrets masked.
    pub command: String,
    pub passed: bool,
    pub at_ms: u64,
    /// As it was when the command started. `None` outside a repository.
    pub tree: Option<Tree>,
    /// The digest of the output, with secrets masked.
    pub output: String,
    pub first_error: Option<String>,
    /// Why a pass may have been cheap.
    pub warnings: Vec<String>,
    /// The [`Script::digest`] of what ran.
    pub script: String,
    pub duration_ms: u64,
    /// Why the agent was not sent back to work after this failure.
    pub stopped: Option<String>,
    /// The path of the log, if `output` is not all of it.
    pub log: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    pub command: String,
    pub shell: Shell,
}

impl Script {
    pub fn digest(&self) -> String {
        crate::util::text::digest(format!("{}\n{}", self.shell.tag(), self.command))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    /// None was named.
    #[default]
    Default,
    Sh,
    Bash,
    Zsh,
    Fish,
    PowerShell,
    Cmd,
}

impl Shell {
    /// As on a Markdown code block.
    pub fn tag(self) -> &'static str {
        ["", "sh", "bash", "zsh", "fish", "powershell", "cmd"][self as usize]
    }
}

/// The tests and the check's own scripts as they were when it failed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Baseline {
    /// The [`Script::digest`] of what failed.
    pub script: String,
    pub tree: Option<Tree>,
    /// By path, for the files whose content git does not have.
    pub tests: BTreeMap<String, TestInventory>,
    /// A digest by path.
    pub scripts: BTreeMap<String, String>,
}

/// The tests in one file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestInventory {
    /// A hash of each one's name.
    pub tests: Vec<u32>,
    pub skips: usize,
}
