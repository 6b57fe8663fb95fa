//! A review's server in a child process: starting it, finding it, offering it the session, ending it.

use std::cell::RefCell;
use std::collections::VecDeque;

use serde::Deserialize;

use crate::ask::bridge::client::BridgeClient;
use crate::ask::bridge::offer::offer;
use crate::ask::session::SessionHandle;
use crate::review::Caller;
use crate::sys::env::{self, Environment};
use crate::sys::fs::{self, RemovedOnDrop};
use crate::sys::process::{Child, Command, Exit, Handle};
use crate::sys::stream::Reader;
use crate::sys::task::Tasks;
use crate::sys::{path, random, time};
use crate::util::concurrent::{OnDrop, race};
use crate::util::text;
use crate::{Error, Result};

const READY_POLL_MS: u64 = 50;
/// Long, since a server may fetch a pull request before it listens.
const READY_TIMEOUT_MS: u64 = 300_000;
const MAX_READY_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 128 << 20;
const KEPT_STDERR_LINES: usize = 12;
/// Between asking a child to end and killing it.
const GRACE_MS: u64 = 1_000;
/// For the output of a child that has exited, whose pipes something that it started may hold open.
const DRAIN_MS: u64 = 500;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub session_handle: Option<&'a SessionHandle>,
    pub caller: &'a dyn Caller,
    /// What the child inherits.
    pub environment: &'a Environment,
    pub departures: &'a Tasks,
}

/// What differs between our own child and Plannotator.
pub trait ChildProtocol {
    /// Of the child's environment variables.
    const PREFIX: &str;

    /// Gives the child its input.
    fn start(&self, child: &Child);
    /// A line of the child's stdout.
    async fn line(&self, line: String, child: &Handle);
    /// Runs from when the child listens until it exits.
    async fn watch(&self, _server: &BridgeClient<'_>) {}
    /// Asks the child to end.
    fn dismiss(child: &Child);
}

pub struct ChildExit {
    pub exit: Exit,
    /// Its last lines.
    pub stderr: String,
}

impl ChildExit {
    /// For a child that ended without a decision.
    pub fn error(&self, program: &str) -> Error {
        let how = match (&self.exit.signal, self.exit.code) {
            (Some(signal), _) => format!("was ended by {signal}"),
            (None, code) => format!("exited with code {}", code.unwrap_or_default()),
        };
        Error::new(format!("{program} {how} before the review was decided. {}", self.stderr).trim_end())
    }
}

/// A line of the ready file.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ready {
    url: String,
    port: Option<u16>,
    #[serde(default)]
    is_remote: bool,
}

/// Runs the child to its exit. However this future ends, neither the child nor anything that it started is left.
pub async fn run<D: ChildProtocol>(command: Command, protocol: &D, context: Context<'_>) -> Result<ChildExit> {
    let directory = path::join(&[&env::temp_directory(), &format!("signoff-{}", random::token(12))]);
    let _directory = RemovedOnDrop::new(&directory);
    fs::create_private_directory(&directory).await?;
    let (ready_file, token) = (path::join(&[&directory, "ready.jsonl"]), random::token(32));
    let mut settings = vec![("READY_FILE", ready_file.as_str())];
    if context.session_handle.is_some() {
        let bridge = [("SESSION_BRIDGE_HOST", "opencode"), ("SESSION_BRIDGE_MODES", "turn,transient")];
        settings.extend(bridge.into_iter().chain([("SESSION_BRIDGE_TOKEN", token.as_str())]));
    }
    let command =
        settings.iter().fold(command, |command, (name, value)| command.env(&format!("{}_{name}", D::PREFIX), value));

    let mut running = RunningChild::<D> {
        child: Some(command.inheriting(context.environment).own_group().piped_stdin().spawn()?),
        context,
        protocol,
    };
    let child = running.child.as_mut().expect("it was just set");
    protocol.start(child);
    let connect = async {
        let ready = time::timeout(READY_TIMEOUT_MS, read_ready(&ready_file)).await;
        let ready = ready.ok_or_else(|| Error::new("The review's server did not start within five minutes."))?;
        let announce = context.caller.ready(&ready.url, ready.port.unwrap_or_default());
        let server = ready.port.filter(|_| !ready.is_remote).map(|port| BridgeClient { port, token: &token });
        let talk = async {
            let Some((server, session_handle)) = server.as_ref().zip(context.session_handle) else { return };
            futures::join!(offer(session_handle, server), protocol.watch(server));
        };
        futures::join!(announce, talk);
        std::future::pending().await
    };
    race(read_to_exit(child, running.protocol), connect).await
}

struct RunningChild<'a, D: ChildProtocol> {
    child: Option<Child>,
    context: Context<'a>,
    protocol: &'a D,
}

impl<D: ChildProtocol> Drop for RunningChild<'_, D> {
    /// Gives a child that is still there time to tell its page. Dropping a `Child` kills its group.
    fn drop(&mut self) {
        if let Some(child) = self.child.take() {
            D::dismiss(&child);
            self.context.departures.spawn(async move { drop(time::timeout(GRACE_MS, child.wait()).await) });
        }
    }
}

async fn read_to_exit(child: &mut Child, protocol: &impl ChildProtocol) -> Result<ChildExit> {
    let Child { stdout, stderr, handle, .. } = child;
    let last_lines = RefCell::new(VecDeque::new());
    let read_stderr = async {
        let mut lines = LineReader::new(stderr);
        while let Ok(Some(line)) = lines.next().await {
            let mut last_lines = last_lines.borrow_mut();
            // The URL is a secret, and an error can reach the model.
            if !line.contains("://127.0.0.1:") && !line.contains("://localhost:") {
                last_lines.push_back(text::shorten(&line, 300));
            }
            if last_lines.len() > KEPT_STDERR_LINES {
                last_lines.pop_front();
            }
        }
        Ok(())
    };
    // A line may be a decision, whose delivery is seen through even if the child dies meanwhile.
    let is_on_line = std::cell::Cell::new(false);
    let read_stdout = async {
        let mut lines = LineReader::new(stdout);
        while let Some(line) = lines.next().await? {
            is_on_line.set(true);
            let _done = OnDrop(|| is_on_line.set(false));
            protocol.line(line, handle).await;
        }
        Ok(())
    };
    let given_up = async {
        handle.wait().await?;
        time::sleep(DRAIN_MS).await;
        while is_on_line.get() {
            time::sleep(DRAIN_MS).await;
        }
        Ok::<_, Error>(((), ()))
    };
    race(async { futures::try_join!(read_stdout, read_stderr) }, given_up).await?;
    Ok(ChildExit { exit: handle.wait().await?, stderr: Vec::from(last_lines.into_inner()).join("\n") })
}

async fn read_ready(file: &str) -> Ready {
    loop {
        if let Some(ready) = fs::read_text(file, MAX_READY_BYTES).await.ok().flatten().as_deref().and_then(first_ready)
        {
            return ready;
        }
        time::sleep(READY_POLL_MS).await;
    }
}

/// A line that is still being written is not JSON yet.
fn first_ready(text: &str) -> Option<Ready> {
    text.lines().find_map(|line| serde_json::from_str(line).ok())
}

/// A stream, line by line.
pub struct LineReader<'a> {
    reader: &'a mut Reader,
    buffer: Vec<u8>,
    /// How much of `buffer` is known to hold no line end.
    searched: usize,
}

impl<'a> LineReader<'a> {
    pub fn new(reader: &'a mut Reader) -> Self {
        Self { reader, buffer: Vec::new(), searched: 0 }
    }

    pub async fn next(&mut self) -> Result<Option<String>> {
        let end = loop {
            if let Some(at) = self.buffer[self.searched..].iter().position(|&byte| byte == b'\n') {
                break self.searched + at + 1;
            }
            self.searched = self.buffer.len();
            match self.reader.next().await? {
                _ if self.searched > MAX_LINE_BYTES => return Err(Error::new("A review's message is too long.")),
                Some(piece) => self.buffer.extend(piece.to_vec()),
                None if self.buffer.is_empty() => return Ok(None),
                None => break self.searched,
            }
        };
        let rest = self.buffer.split_off(end);
        let line = std::mem::replace(&mut self.buffer, rest);
        self.searched = 0;
        Ok(Some(String::from_utf8_lossy(&line).trim_end().into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_line_in_the_ready_file_is_skipped() {
        assert_eq!(first_ready("{\"url\":\"http://local"), None);
        let ready = first_ready("noise\n{\"url\":\"u\",\"isRemote\":true}\n{\"ur");
        assert_eq!(ready, Some(Ready { url: "u".into(), port: None, is_remote: true }));
    }
}
