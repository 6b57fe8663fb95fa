//! What a person has decided.

use serde::{Deserialize, Serialize};

/// `dismissed` sends nothing and keeps the draft for next time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Decision {
    Approved,
    Annotated,
    Dismissed,
}
