//! The process that we run in, and its environment.

use super::js::{Js, args};
use super::path;
use super::shim::builtin;
use crate::ErrorKind;

pub(super) fn process() -> Js {
    Js::global("process")
}

/// An environment variable; an empty one counts as unset.
pub fn var(name: &str) -> Option<String> {
    process().get("env").get(name).string().filter(|value| !value.is_empty())
}

pub fn names() -> Vec<String> {
    process().get("env").keys()
}

pub fn remove(name: &str) {
    process().get("env").delete(name);
}

/// `SIGNOFF_<name>`, else `PLANNOTATOR_<name>`.
pub fn setting(name: &str) -> Option<String> {
    setting_from(&var, name)
}

pub fn setting_from(var: &dyn Fn(&str) -> Option<String>, name: &str) -> Option<String> {
    var(&format!("SIGNOFF_{name}")).or_else(|| var(&format!("PLANNOTATOR_{name}")))
}

pub fn current_directory() -> String {
    process().call("cwd", &[]).ok().and_then(|directory| directory.string()).unwrap_or_else(|| ".".into())
}

fn ask_os(question: &str) -> String {
    builtin("node:os").call(question, &[]).ok().and_then(|answer| answer.string()).unwrap_or_default()
}

pub fn home_directory() -> String {
    ask_os("homedir")
}

pub fn temp_directory() -> String {
    ask_os("tmpdir")
}

/// Where ledgers, drafts, rounds and logs are kept.
pub fn state_directory() -> String {
    let chosen = var("SIGNOFF_STATE_DIR");
    let inherited = || var("PLANNOTATOR_DATA_DIR").map(|data| path::join(&[&data, "opencode-signoff"]));
    let directory = chosen.or_else(inherited).unwrap_or_else(|| {
        let state = var("XDG_STATE_HOME").unwrap_or_else(|| path::join(&[&home_directory(), ".local", "state"]));
        path::join(&[&state, "opencode-signoff"])
    });
    path::resolve(&current_directory(), &directory)
}

/// `linux`, `darwin`, `win32`, …
pub fn platform() -> String {
    process().text("platform")
}

pub fn is_windows() -> bool {
    platform() == "win32"
}

/// The running program: Node, Bun, or OpenCode itself.
pub fn executable() -> String {
    process().text("execPath")
}

pub fn pid() -> u32 {
    process().get("pid").number().unwrap_or_default() as u32
}

pub fn is_running(pid: u32) -> bool {
    // Signal 0 only tests; EPERM means that it runs as someone else.
    pid != 0 && process().call("kill", args![pid, 0]).map_or_else(|error| error.is(ErrorKind::Denied), |_| true)
}
