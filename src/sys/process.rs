//! Child processes, started with argument lists. Dropping a child kills it.

use futures::future::{FutureExt, LocalBoxFuture, Shared};
use serde_json::json;

use super::events::{Events, ignore_errors};
use super::js::{Js, args};
use super::shim::{Owned, builtin};
use super::stream::Reader;
use super::{Bytes, env, pace};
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
    environment: Vec<(String, Option<String>)>,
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
        self.environment.push((name.into(), Some(value.into())));
        self
    }

    /// Does not inherit this variable. [`Command::env`] can still set it, before or after.
    pub fn without_env(mut self, name: &str) -> Self {
        self.environment.insert(0, (name.into(), None));
        self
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

    fn start(&self, stdio: [&str; 3], detached: bool) -> Result<Js> {
        let environment = Js::object(&[]);
        if !self.empty_environment {
            Js::global("Object").call("assign", args![&environment, env::process().get("env")])?;
            NEVER_INHERITED.iter().for_each(|name| environment.delete(name));
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => environment.set(name, value),
                None => environment.delete(name),
            }
        }
        let options = Js::from(json!({
            "stdio": stdio, "detached": detached, "windowsHide": true, "windowsVerbatimArguments": self.verbatim,
        }));
        options.set("env", environment);
        self.directory.iter().for_each(|directory| options.set("cwd", directory));
        builtin("node:child_process").call("spawn", args![&self.program, Js::array(&self.arguments), options])
    }

    /// A program that is missing shows as an error with code `ENOENT`, here or from [`Child::wait`].
    pub fn spawn(&self) -> Result<Child> {
        let stdin = if self.piped_stdin { "pipe" } else { "ignore" };
        let process = self.start([stdin, "pipe", "pipe"], self.own_group && !env::is_windows())?;
        [&process, &process.get("stdin")].into_iter().for_each(ignore_errors);
        let pipes = ["stdin", "stdout", "stderr"].map(|name| Owned::new(process.get(name).bind("destroy", &[])));
        let handle = Handle { exit: exit_of(&process), process: process.clone(), own_group: self.own_group };
        Ok(Child {
            stdout: Reader::new(process.get("stdout")),
            stderr: Reader::new(process.get("stderr")),
            _alive: Owned::new(handle.killer("SIGKILL")),
            _pipes: pipes,
            handle,
        })
    }

    /// Runs to the end. More than `limit` bytes on stdout is an error.
    pub async fn output(&self, input: Option<&str>, limit: usize) -> Result<Output> {
        pace::yield_if_due().await;
        let mut child = Self { piped_stdin: input.is_some(), ..self.clone() }.spawn()?;
        if let Some(input) = input {
            child.write(input);
            child.close_stdin();
        }
        let stderr = child.stderr.read_start(MAX_STDERR).map(Ok);
        let (stdout, stderr, exit) = futures::try_join!(child.stdout.read_to_end(limit), stderr, child.handle.wait())?;
        Ok(Output { exit, stdout, stderr: stderr.text() })
    }

    /// Starts a program that belongs to the user, such as their browser, and lets go of it.
    pub fn launch(&self) -> Result<()> {
        let process = self.start(["ignore"; 3], true)?;
        ignore_errors(&process);
        process.call("unref", &[]).map(drop)
    }
}

fn exit_of(process: &Js) -> Shared<LocalBoxFuture<'static, Result<Exit>>> {
    let events = Events::new(process, &["exit", "error"], |name, [first, signal]| match name {
        "exit" => Ok(Exit { code: first.number().map(|code| code as i32), signal: signal.string() }),
        _ => Err(first.into_error()),
    });
    events.first().boxed_local().shared()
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
    _alive: Owned,
    _pipes: [Owned; 3],
}

impl Child {
    pub fn write(&self, input: &str) {
        self.handle.write(input);
    }

    pub fn close_stdin(&self) {
        let _ = self.handle.process.get("stdin").call("end", &[]);
    }

    pub async fn wait(&self) -> Result<Exit> {
        self.handle.wait().await
    }
}

#[derive(Clone)]
pub struct Handle {
    process: Js,
    own_group: bool,
    exit: Shared<LocalBoxFuture<'static, Result<Exit>>>,
}

impl Handle {
    pub fn pid(&self) -> Option<u32> {
        self.process.get("pid").number().map(|pid| pid as u32)
    }

    /// Writes to the child's input. A child that no longer reads shows in its exit, not here.
    pub fn write(&self, input: &str) {
        let _ = self.process.get("stdin").call("write", args![input]);
    }

    /// Resolves when the child itself has exited. Its own children may still hold its output open.
    pub async fn wait(&self) -> Result<Exit> {
        self.exit.clone().await
    }

    /// Sends `SIGTERM`, `SIGKILL`, … to the child, or to its group if it has its own.
    pub fn signal(&self, signal: &str) {
        let _ = self.killer(signal).invoke(&[]);
    }

    fn killer(&self, signal: &str) -> Js {
        match self.pid().filter(|_| self.own_group) {
            None => self.process.bind("kill", args![signal]),
            Some(pid) if env::is_windows() => {
                let arguments = json!(["/PID", pid.to_string(), "/T", "/F"]);
                let options = json!({ "windowsHide": true });
                builtin("node:child_process").bind("execFile", args!["taskkill", arguments, options])
            }
            Some(pid) => env::process().bind("kill", args![-f64::from(pid), signal]),
        }
    }
}
