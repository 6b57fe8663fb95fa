//! Our own log, since OpenCode keeps nothing that a plugin prints. Never give it a URL or a token.

use super::{env, fs, path, time};
use crate::Result;

const MAX_BYTES: u64 = 1 << 20;

pub fn location() -> String {
    path::join(&[&env::state_directory(), "signoff.log"])
}

/// Records a problem that cost a feature. The log and one older copy are kept, 1 MB each.
pub fn warn(message: impl std::fmt::Display) {
    let line = format!("{} {message}\n", time::iso(time::now_ms()));
    // There is nowhere left to report that the log cannot be written.
    super::backend::spawn(async move { drop(append(&line).await) });
}

async fn append(line: &str) -> Result<()> {
    let file = location();
    fs::create_private_directory(&path::parent(&file)).await?;
    if fs::metadata(&file).await.is_ok_and(|found| found.size > MAX_BYTES) {
        fs::rename(&file, &format!("{file}.1")).await?;
    }
    fs::append(&file, line).await
}
