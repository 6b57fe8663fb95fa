//! The CLI's standard streams.

use super::env::process;
use super::js::args;
use super::stream::Reader;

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

/// A line of anything else.
pub fn report(line: &str) {
    write_line("stderr", line);
}

fn write_line(stream: &str, line: &str) {
    let _ = process().get(stream).call("write", args![format!("{line}\n")]);
}
