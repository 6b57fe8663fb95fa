//! Real child processes.

use std::cell::RefCell;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::rc::Rc;
use std::time::Duration;

use futures::future::{FutureExt, LocalBoxFuture, Shared};

use super::buffer::Buffer;
use super::process::kill;
use super::stream::{Sink, Source};
use super::{clock, error};
use crate::Result;
use crate::sys::process::{Exit, SpawnRequest};

const SIGNALS: [(&str, i32); 15] = [
    ("SIGHUP", libc::SIGHUP),
    ("SIGINT", libc::SIGINT),
    ("SIGQUIT", libc::SIGQUIT),
    ("SIGILL", libc::SIGILL),
    ("SIGABRT", libc::SIGABRT),
    ("SIGBUS", libc::SIGBUS),
    ("SIGFPE", libc::SIGFPE),
    ("SIGKILL", libc::SIGKILL),
    ("SIGUSR1", libc::SIGUSR1),
    ("SIGSEGV", libc::SIGSEGV),
    ("SIGUSR2", libc::SIGUSR2),
    ("SIGPIPE", libc::SIGPIPE),
    ("SIGTERM", libc::SIGTERM),
    ("SIGCONT", libc::SIGCONT),
    ("SIGSTOP", libc::SIGSTOP),
];

fn start(request: &SpawnRequest, stdin: Stdio, output: fn() -> Stdio, own_group: bool) -> Result<Child> {
    let mut command = Command::new(request.program);
    command.args(request.arguments).env_clear().envs(&request.variables);
    command.stdin(stdin).stdout(output()).stderr(output());
    if let Some(directory) = request.directory {
        command.current_dir(directory);
    }
    if own_group {
        command.process_group(0);
    }

    // A script that this test has just written stays open for a moment in any child that another test is starting.
    let mut retries = 0..100;
    loop {
        match command.spawn() {
            Err(failure) if failure.raw_os_error() == Some(libc::ETXTBSY) && retries.next().is_some() => {
                std::thread::sleep(Duration::from_millis(10));
            }
            started => return started.map_err(|failure| error(failure, format!("spawn {}", request.program))),
        }
    }
}

/// The clock does not wait for such a child.
pub fn launch(request: &SpawnRequest) -> Result<()> {
    let mut child = start(request, Stdio::null(), Stdio::null, true)?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

pub fn spawn(request: &SpawnRequest) -> Result<(Process, [Source; 2], KillOnDrop)> {
    let stdin = if request.piped_stdin { Stdio::piped() } else { Stdio::null() };
    let mut child = start(request, stdin, Stdio::piped, request.own_group)?;
    let output = [Source::new(child.stdout.take()), Source::new(child.stderr.take())];

    let running = Rc::new(RefCell::new(Running { stdin: Sink::new(child.stdin.take()), child }));
    let exit = supervise(running.clone()).boxed_local().shared();
    // As a task, it keeps the clock at its real rate even while nobody waits for the child.
    super::spawn(exit.clone().map(drop));

    let process = Process { running, own_group: request.own_group, exit };
    Ok((process.clone(), output, KillOnDrop(process)))
}

/// Feeds the child its input until it exits.
async fn supervise(running: Rc<RefCell<Running>>) -> Exit {
    loop {
        clock::wait_for_io().await;
        let mut running = running.borrow_mut();
        running.stdin.flush();
        if let Some(status) = running.status() {
            running.stdin = Sink::default();
            return Exit { code: status.code(), signal: status.signal().map(signal_name) };
        }
    }
}

fn signal_name(number: i32) -> String {
    let known = SIGNALS.iter().find(|(_, known)| *known == number);
    known.map_or_else(|| format!("signal {number}"), |(name, _)| name.to_string())
}

struct Running {
    child: Child,
    stdin: Sink,
}

impl Running {
    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("nothing else waits for our child")
    }
}

/// Leaves no zombie when the run ends before the child's exit has been seen.
impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct KillOnDrop(Process);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.signal("SIGKILL");
    }
}

#[derive(Clone)]
pub struct Process {
    running: Rc<RefCell<Running>>,
    own_group: bool,
    exit: Shared<LocalBoxFuture<'static, Exit>>,
}

impl Process {
    pub fn pid(&self) -> Option<u32> {
        Some(self.running.borrow().child.id())
    }

    pub fn write(&self, input: &Buffer) {
        self.running.borrow_mut().stdin.write(&input.to_vec());
    }

    pub fn close_stdin(&self) {
        self.running.borrow_mut().stdin.end();
    }

    pub async fn wait(&self) -> Result<Exit> {
        Ok(self.exit.clone().await)
    }

    pub fn signal(&self, signal: &str) {
        let &(_, number) = SIGNALS.iter().find(|(name, _)| *name == signal).expect("the signal is in `SIGNALS`");
        let mut running = self.running.borrow_mut();
        let pid = running.child.id() as i32;
        // A group outlives its leader, but the id of a child that has exited may be another's by now.
        if self.own_group {
            let _ = kill(-pid, number);
        } else if running.status().is_none() {
            let _ = kill(pid, number);
        }
    }
}
