//! The CLI's standard streams.

use futures::StreamExt;
use futures::channel::mpsc;

use super::env::process;
use super::js::{Js, args};
use super::stream::Reader;
use crate::Result;

pub fn stdin() -> Reader {
    Reader::new(process().get("stdin"))
}

pub fn is_stdin_a_terminal() -> bool {
    process().get("stdin").get("isTTY").is_true()
}

/// A line of results.
pub fn print(line: &str) {
    write_line("stdout", line);
}

/// [`print`], for a result that must be known to have left. It fails if the reader has gone.
pub async fn deliver(line: &str) -> Result<()> {
    let (sender, mut written) = mpsc::unbounded();
    let done = Js::function(move |[error, ..]| sender.unbounded_send(error).is_ok().into());
    process().get("stdout").call("write", args![format!("{line}\n"), done])?;
    written.next().await.filter(|error| !error.is_absent()).map_or(Ok(()), |error| Err(error.into_error()))
}

/// A line of anything else.
pub fn report(line: &str) {
    write_line("stderr", line);
}

fn write_line(stream: &str, line: &str) {
    let _ = process().get(stream).call("write", args![format!("{line}\n")]);
}
