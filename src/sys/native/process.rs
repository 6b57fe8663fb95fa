//! The test's process, with an environment of the thread's own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;

use super::error;
use super::stream::Source;
use crate::Result;

thread_local! {
    static VARIABLES: RefCell<BTreeMap<String, String>> =
        RefCell::new(std::env::var("PATH").map(|path| ("PATH".into(), path)).into_iter().collect());
}

pub fn var(name: &str) -> Option<String> {
    VARIABLES.with_borrow(|variables| variables.get(name).cloned())
}

pub fn var_names() -> Vec<String> {
    VARIABLES.with_borrow(|variables| variables.keys().cloned().collect())
}

/// Sets a variable for this thread and its children. At first there is only `PATH`.
pub fn set_var(name: &str, value: &str) {
    VARIABLES.with_borrow_mut(|variables| variables.insert(name.into(), value.into()));
}

pub fn remove_var(name: &str) {
    VARIABLES.with_borrow_mut(|variables| variables.remove(name));
}

pub fn current_directory() -> Option<String> {
    std::env::current_dir().ok().map(|directory| directory.display().to_string())
}

pub fn platform() -> String {
    if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS }.into()
}

pub fn executable() -> String {
    std::env::current_exe().unwrap_or_default().display().to_string()
}

pub fn pid() -> u32 {
    std::process::id()
}

pub fn probe(pid: u32) -> Result<()> {
    let target = pid.try_into().map_err(io::Error::other);
    target.and_then(|target| kill(target, 0)).map_err(|failure| error(failure, pid))
}

/// A negative `target` is a process group.
pub(super) fn kill(target: i32, signal: i32) -> io::Result<()> {
    // SAFETY: `kill` takes no pointer.
    if unsafe { libc::kill(target, signal) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn stdin() -> Source {
    Source::empty()
}

pub fn is_stdin_a_terminal() -> bool {
    false
}

// The test harness captures these macros, and not the streams themselves.
pub fn write_stdout(text: &str) {
    print!("{text}");
}

pub fn write_stderr(text: &str) {
    eprint!("{text}");
}

pub async fn deliver_stdout(text: &str) -> Result<()> {
    write_stdout(text);
    Ok(())
}
