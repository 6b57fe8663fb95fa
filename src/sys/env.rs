//! The process that we run in, and its environment.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use super::backend::{os, process};
use super::path;
use crate::ErrorKind;

/// The variables that children inherit: a session's, or by default those that the process has at the time.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment(Option<Rc<BTreeMap<String, String>>>);

impl Environment {
    /// An empty variable counts as unset.
    pub fn var(&self, name: &str) -> Option<String> {
        let Some(variables) = &self.0 else { return var(name) };
        let is_same_name = name_equality();
        let (_, value) = variables.iter().find(|(other, _)| is_same_name(other, name))?;
        (!value.is_empty()).then(|| value.clone())
    }

    /// `SIGNOFF_<name>`, else `PLANNOTATOR_<name>`.
    pub fn setting(&self, name: &str) -> Option<String> {
        setting_from(&|name| self.var(name), name)
    }

    /// Every variable, the empty ones too.
    pub(super) fn to_map(&self) -> BTreeMap<String, String> {
        match &self.0 {
            Some(variables) => BTreeMap::clone(variables),
            None => names().into_iter().filter_map(|name| process::var(&name).map(|value| (name, value))).collect(),
        }
    }
}

impl From<BTreeMap<String, String>> for Environment {
    fn from(variables: BTreeMap<String, String>) -> Self {
        Self(Some(Rc::new(variables)))
    }
}

/// Shows no value, as any of them may be a secret.
impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(variables) => write!(formatter, "Environment({} variables)", variables.len()),
            None => formatter.write_str("Environment(process)"),
        }
    }
}

/// How this platform compares the names of variables.
pub(super) fn name_equality() -> fn(&str, &str) -> bool {
    if is_windows() { str::eq_ignore_ascii_case } else { str::eq }
}

/// An environment variable; an empty one counts as unset.
pub fn var(name: &str) -> Option<String> {
    process::var(name).filter(|value| !value.is_empty())
}

pub fn names() -> Vec<String> {
    process::var_names()
}

pub fn remove(name: &str) {
    process::remove_var(name);
}

/// `SIGNOFF_<name>`, else `PLANNOTATOR_<name>`.
pub fn setting(name: &str) -> Option<String> {
    setting_from(&var, name)
}

pub fn setting_from(var: &dyn Fn(&str) -> Option<String>, name: &str) -> Option<String> {
    var(&format!("SIGNOFF_{name}")).or_else(|| var(&format!("PLANNOTATOR_{name}")))
}

pub fn current_directory() -> String {
    process::current_directory().unwrap_or_else(|| ".".into())
}

pub fn home_directory() -> String {
    os::home_directory()
}

pub fn temp_directory() -> String {
    os::temp_directory()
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
    process::platform()
}

pub fn is_windows() -> bool {
    platform() == "win32"
}

/// The running program: Node, Bun, or OpenCode itself.
pub fn executable() -> String {
    process::executable()
}

pub fn pid() -> u32 {
    process::pid()
}

pub fn is_running(pid: u32) -> bool {
    // EPERM means that it runs as someone else.
    pid != 0 && process::probe(pid).map_or_else(|error| error.is(ErrorKind::Denied), |()| true)
}
