//! The one rule for old state: what has not been written for 30 days goes.

use crate::sys::{fs, path, time};

pub const DAY_MS: u64 = 86_400_000;
pub const MAX_AGE_MS: u64 = 30 * DAY_MS;

/// Removes the old files of `directory` whose names are `chosen`.
pub async fn files(directory: &str, chosen: impl Fn(&str) -> bool) {
    for name in fs::list(directory).await.unwrap_or_default().iter().filter(|name| chosen(name)) {
        let file = path::join(&[directory, name]);
        if is_old(&file, fs::FileKind::File).await {
            let _ = fs::remove(&file).await;
        }
    }
}

pub async fn is_old(file: &str, kind: fs::FileKind) -> bool {
    fs::link_metadata(file).await.is_ok_and(|found| found.kind == kind && is_past(found))
}

pub fn is_past(found: fs::Metadata) -> bool {
    time::now_ms().saturating_sub(found.modified_ms as u64) > MAX_AGE_MS
}
