//! The CLI's standard streams.

use super::backend::process;
use super::stream::Reader;
use crate::Result;

pub fn stdin() -> Reader {
    Reader(process::stdin())
}

pub fn is_stdin_a_terminal() -> bool {
    process::is_stdin_a_terminal()
}

/// A line of results.
pub fn print(line: &str) {
    process::write_stdout(&format!("{line}\n"));
}

/// [`print`], for a result that must be known to have left. It fails if the reader has gone.
pub async fn deliver(line: &str) -> Result<()> {
    process::deliver_stdout(&format!("{line}\n")).await
}

/// A line of anything else.
pub fn report(line: &str) {
    process::write_stderr(&format!("{line}\n"));
}
