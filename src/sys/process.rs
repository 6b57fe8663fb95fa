//! Child processes, started with argument lists. Dropping a child kills it.

use std::collections::BTreeMap;

use futures::FutureExt;

use super::backend::child_process::{self, KillOnDrop, Process};
use super::env::{self, Environment};
use super::stream::Reader;
use super::{Bytes, pace};
use crate::Result;

/// Whoever has these can drive the host or its session, so no child inherits them.
const NEVER_INHERITED: [&str; 4] = [
    "OPENCODE_PASSWORD",
    "OPENCODE_SERVER_PASSWORD",
    "SIGNOFF_SESSION_BRIDGE_TOKEN",
    "PLANNOTATOR_SESSION_BRIDGE_TOKEN",
];
const MAX_STDERR: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Command {
    program: String,
    arguments: Vec<String>,
    directory: Option<String>,
    inherited: Environment,
    /// Applied in order. `None` removes the variable.
    overrides: Vec<(String, Option<String>)>,
    empty_environment: bool,
    own_group: bool,
    piped_stdin: bool,
    verbatim: bool,
}

impl Command {
    pub fn new(program: impl Into<String>) -> Self {
        Self { program: program.into(), ..Self::default() }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn directory(self, directory: &str) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.overrides.push((name.into(), Some(value.into())));
        self
    }

    /// Does not inherit this variable. [`Command::env`] can still set it, before or after.
    pub fn without_env(mut self, name: &str) -> Self {
        self.overrides.insert(0, (name.into(), None));
        self
    }

    /// Inherits `environment` in place of the process's, and looks the program up on its `PATH`.
    pub fn inheriting(self, environment: &Environment) -> Self {
        Self { inherited: environment.clone(), ..self }
    }

    /// Inherits no variable.
    pub fn empty_environment(self) -> Self {
        Self { empty_environment: true, ..self }
    }

    /// Killing the child also kills all that it started.
    pub fn own_group(self) -> Self {
        Self { own_group: true, ..self }
    }

    /// Allows [`Child::write`]. Without this the child's input is empty.
    pub fn piped_stdin(self) -> Self {
        Self { piped_stdin: true, ..self }
    }

    /// On Windows, passes the arguments unquoted, as `cmd.exe` needs them.
    pub fn verbatim_arguments(self) -> Self {
        Self { verbatim: true, ..self }
    }

    fn variables(&self) -> BTreeMap<String, String> {
        let is_same_name = env::name_equality();
        let mut variables = if self.empty_environment { BTreeMap::new() } else { self.inherited.to_map() };
        variables.retain(|name, _| !NEVER_INHERITED.iter().any(|secret| is_same_name(name, secret)));

        for (name, value) in &self.overrides {
            variables.retain(|other, _| !is_same_name(other, name));
            if let Some(value) = value {
                variables.insert(name.clone(), value.clone());
            }
        }
        variables
    }

    fn request(&self) -> SpawnRequest<'_> {
        SpawnRequest {
            program: &self.program,
            arguments: &self.arguments,
            directory: self.directory.as_deref(),
            variables: self.variables(),
            own_group: self.own_group,
            piped_stdin: self.piped_stdin,
            verbatim: self.verbatim,
        }
    }

    /// A program that is missing shows as an error of kind `NotFound`, here or from [`Child::wait`].
    pub fn spawn(&self) -> Result<Child> {
        let (process, [stdout, stderr], guard) = child_process::spawn(&self.request())?;
        Ok(Child { stdout: Reader(stdout), stderr: Reader(stderr), handle: Handle(process), _guard: guard })
    }

    /// Runs to the end. More than `limit` bytes on stdout is an error.
    pub async fn output(&self, input: Option<Bytes>, limit: usize) -> Result<Output> {
        pace::yield_if_due().await;
        let mut child = Self { piped_stdin: input.is_some(), ..self.clone() }.spawn()?;
        if let Some(input) = input {
            child.handle.0.write(&input.0);
            child.close_stdin();
        }
        let stderr = child.stderr.read_start(MAX_STDERR).map(Ok);
        let (stdout, stderr, exit) = futures::try_join!(child.stdout.read_to_end(limit), stderr, child.handle.wait())?;
        Ok(Output { exit, stdout, stderr: stderr.text() })
    }

    /// Starts a program that belongs to the user, such as their browser, and lets go of it.
    pub fn launch(&self) -> Result<()> {
        child_process::launch(&self.request())
    }
}

/// A [`Command`] as a backend takes it.
pub(super) struct SpawnRequest<'a> {
    pub program: &'a str,
    pub arguments: &'a [String],
    pub directory: Option<&'a str>,
    /// The child's whole environment.
    pub variables: BTreeMap<String, String>,
    pub own_group: bool,
    pub piped_stdin: bool,
    pub verbatim: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<String>,
}

impl Exit {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }
}

pub struct Output {
    pub exit: Exit,
    pub stdout: Bytes,
    pub stderr: String,
}

pub struct Child {
    pub stdout: Reader,
    pub stderr: Reader,
    /// Apart from the streams, so that one can wait while they are being read.
    pub handle: Handle,
    _guard: KillOnDrop,
}

impl Child {
    pub fn write(&self, input: &str) {
        self.handle.write(input);
    }

    pub fn close_stdin(&self) {
        self.handle.0.close_stdin();
    }

    pub async fn wait(&self) -> Result<Exit> {
        self.handle.wait().await
    }
}

#[derive(Clone)]
pub struct Handle(Process);

impl Handle {
    pub fn pid(&self) -> Option<u32> {
        self.0.pid()
    }

    /// Writes to the child's input. A child that no longer reads shows in its exit, not here.
    pub fn write(&self, input: &str) {
        self.0.write(&Bytes::from(input).0);
    }

    /// Resolves when the child itself has exited. Its own children may still hold its output open.
    pub async fn wait(&self) -> Result<Exit> {
        self.0.wait().await
    }

    /// Sends `SIGTERM`, `SIGKILL`, … to the child, or to its group if it has its own.
    pub fn signal(&self, signal: &str) {
        self.0.signal(signal);
    }
}
