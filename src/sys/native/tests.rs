use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::pending;
use std::rc::Rc;

use tempfile::TempDir;

use super::{advance, fill_disk, path as posix, run, set_var};
use crate::ErrorKind;
use crate::sys::env::{self, Environment};
use crate::sys::process::Command;
use crate::sys::task::Task;
use crate::sys::{Bytes, fs, time};

const MINUTE_MS: u64 = 60_000;

fn sh(script: &str) -> Command {
    Command::new("/bin/sh").args(["-c", script])
}

async fn stdout_of(command: Command) -> String {
    command.output(None, 1 << 20).await.unwrap().stdout.text()
}

async fn text_of(file: &str) -> String {
    fs::read_text(file, 1 << 20).await.unwrap().unwrap()
}

/// Gives paths in a directory that lasts as long as the function does.
fn scratch() -> impl Fn(&str) -> String {
    let directory = TempDir::new().unwrap();
    move |name| directory.path().join(name).display().to_string()
}

#[test]
fn the_clock_jumps_from_timer_to_timer() {
    run(async {
        let (start, woken) = (time::now_ms(), Rc::new(RefCell::new(Vec::new())));
        let _tasks = [30, 10, 90].map(|minutes| {
            let woken = woken.clone();
            Task::spawn(async move {
                time::sleep(minutes * MINUTE_MS).await;
                woken.borrow_mut().push((time::now_ms() - start) / MINUTE_MS);
            })
        });
        assert_eq!(time::timeout(60 * MINUTE_MS, pending::<()>()).await, None);
        assert_eq!(*woken.borrow(), [10, 30]);

        advance(40 * MINUTE_MS);
        time::sleep(0).await;
        assert_eq!(*woken.borrow(), [10, 30, 100]);
    });
}

#[test]
fn the_clock_does_not_jump_past_a_child_or_a_pipe() {
    let slow = sh("sleep 0.05; (sleep 0.05; echo late) &");
    assert_eq!(run(time::timeout(MINUTE_MS, stdout_of(slow))).unwrap(), "late\n");
    assert_eq!(run(time::timeout(20, stdout_of(sh("exec sleep 60")))), None);
}

#[test]
#[should_panic(expected = "deadlock")]
fn a_stall_is_a_deadlock() {
    run(pending::<()>());
}

#[test]
#[should_panic(expected = "deadlock")]
fn a_periodic_task_does_not_hide_a_deadlock() {
    run(async {
        loop {
            time::sleep(60 * MINUTE_MS).await;
        }
    });
}

#[test]
fn tasks_are_dropped_with_the_run() {
    let held = Rc::new(());
    let copy = held.clone();
    let _task = Task::spawn(async move {
        let _copy = copy;
        pending().await
    });
    run(time::sleep(1));
    assert_eq!(Rc::strong_count(&held), 1);
}

#[test]
fn more_than_a_pipe_holds_passes_through_a_child() {
    run(async {
        let input = Bytes::from((0..1 << 20).map(|index| (index % 251) as u8).collect::<Vec<_>>());
        let cat = Command::new("cat");
        assert!(cat.output(Some(input.clone()), 1 << 20).await.unwrap().stdout == input);
        assert!(cat.output(Some(input.clone()), 1000).await.is_err_and(|error| error.is(ErrorKind::TooLarge)));

        let unread = sh("echo no >&2; exit 3").output(Some(input), 0).await.unwrap();
        assert_eq!((unread.exit.code, unread.stderr.as_str()), (Some(3), "no\n"));
    });
}

#[test]
fn a_signal_reaches_the_whole_group_and_a_drop_kills() {
    run(async {
        let mut child = sh("sleep 600 & echo started; wait").own_group().spawn().unwrap();
        child.stdout.next().await.unwrap();
        child.handle.signal("SIGTERM");
        assert_eq!(child.wait().await.unwrap().signal.as_deref(), Some("SIGTERM"));
        assert!(time::timeout(10_000, child.stdout.read_to_end(0)).await.is_some(), "`sleep` holds the pipe");

        let handle = Command::new("cat").piped_stdin().spawn().unwrap().handle.clone();
        assert_eq!(handle.wait().await.unwrap().signal.as_deref(), Some("SIGKILL"));
        assert!(!env::is_running(handle.pid().unwrap()));
    });
}

#[test]
fn a_child_inherits_the_environment_that_it_is_given() {
    let at = scratch();
    set_var("WHOSE", "process");
    let variables = [("PATH", &*at("")), ("WHOSE", "session"), ("EMPTY", ""), ("OPENCODE_PASSWORD", "secret")];
    let session = Environment::from(BTreeMap::from(variables.map(|(name, value)| (name.into(), value.into()))));
    assert_eq!((session.var("WHOSE").unwrap().as_str(), session.var("EMPTY")), ("session", None));
    assert_eq!(Environment::default().var("WHOSE").unwrap(), "process");
    assert_eq!(format!("{session:?}"), "Environment(4 variables)");

    run(async {
        fs::replace(&at("tool"), "#!/bin/sh\necho $WHOSE $OPENCODE_PASSWORD", 0o700).await.unwrap();
        assert_eq!(stdout_of(Command::new("tool").inheriting(&session)).await, "session\n");
        assert_eq!(stdout_of(Command::new("tool").env("WHOSE", "own").inheriting(&session)).await, "own\n");
        assert_eq!(stdout_of(Command::new(at("tool"))).await, "process\n");
        assert!(Command::new("tool").output(None, 0).await.is_err_and(|error| error.is(ErrorKind::NotFound)));
    });
}

#[test]
fn a_full_disk_refuses_only_new_data() {
    let at = scratch();
    run(async {
        fs::write(&at("kept"), "abcd").await.unwrap();
        fill_disk(true);
        let refusals = [
            fs::replace(&at("kept"), "new", 0o600).await,
            fs::append(&at("kept"), "e").await,
            fs::overwrite(&at("kept"), 3, b"de").await,
            fs::copy(&at("kept"), &at("copy")).await,
        ];
        assert_eq!(refusals.map(|result| result.unwrap_err().kind()), [ErrorKind::NoSpace; 4]);

        fs::write_private(&at("directory/empty"), "").await.unwrap();
        fs::overwrite(&at("kept"), 1, b"XY").await.unwrap();
        assert_eq!(text_of(&at("kept")).await, "aXYd");
        assert_eq!(fs::list(&at("")).await.unwrap(), ["directory", "kept"]);
    });
}

#[test]
fn a_tree_is_copied_with_its_links_and_modes() {
    let at = scratch();
    run(async {
        fs::write_private(&at("from/inner/file"), "text").await.unwrap();
        std::os::unix::fs::symlink("inner/file", at("from/link")).unwrap();
        fs::copy_tree(&at("from"), &at("new/to")).await.unwrap();
        assert_eq!(std::fs::read_link(at("new/to/link")).unwrap().to_str().unwrap(), "inner/file");
        assert_eq!(text_of(&at("new/to/link")).await, "text");

        fs::set_modified(&at("new/to/link"), 1500.0).await.unwrap();
        let found = fs::metadata(&at("new/to/inner/file")).await.unwrap();
        assert_eq!((found.mode, found.modified_ms), (0o600, 1500.0));
        assert!(found.changed_ms > 1e12);
    });
}

#[test]
fn file_calls_of_two_futures_interleave() {
    let at = scratch();
    let append_twice = async |text| {
        fs::append(&at("file"), text).await.unwrap();
        fs::append(&at("file"), text).await.unwrap();
    };
    run(futures::future::join(append_twice("a"), append_twice("b")));
    assert_eq!(run(text_of(&at("file"))), "abab");
}

#[test]
fn paths_and_dates_come_out_as_in_node() {
    const SCRIPT: &str = r#"
        const paths = JSON.parse(process.argv[1]);
        const { join, resolve, relative, dirname, basename } = require("node:path");
        const results = (a, b) => [join(a, b), resolve(a, b), relative(a, b), dirname(a), basename(a)];
        console.log(JSON.stringify(paths.flatMap((a) => paths.map((b) => results(a, b)))));"#;
    let paths =
        ["", ".", "./", "..", "../..", "/", "//", "//a", "/..", "/a", "/a/b/", "/ab", "a", "a//b", "a/../../é/"];
    let node = Command::new("node").args(["-e", SCRIPT, &serde_json::to_string(&paths).unwrap()]);
    let expected: Vec<[String; 5]> = serde_json::from_str(&run(stdout_of(node))).unwrap();

    assert_eq!(expected.len(), paths.len().pow(2));
    for ((a, b), expected) in paths.iter().flat_map(|a| paths.map(|b| (*a, b))).zip(expected) {
        let ours =
            [posix::join(&[a, b]), posix::resolve(a, b), posix::relative(a, b), posix::dirname(a), posix::basename(a)];
        assert_eq!(ours, expected, "{a:?} and {b:?}");
    }
    assert_eq!(time::iso(1_709_251_199_007), "2024-02-29T23:59:59.007Z");
    assert_eq!(time::iso(u64::MAX), "+275760-09-13T00:00:00.000Z");
}
