//! `signoff install`, `uninstall` and `doctor`.

use crate::Result;

/// `command` is one of those three, and `arguments` what follows it.
pub async fn cli(command: &str, _arguments: Vec<String>) -> Result<()> {
    Err(crate::Error::usage(format!("This version has no `{command}`.")))
}
