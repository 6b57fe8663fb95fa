//! The global `process`.

use futures::StreamExt;
use futures::channel::mpsc;
use js_sys::Object;
use wasm_bindgen::prelude::*;

use super::loader::{BoundCall, Method};
use super::stream::{Source, Stream};
use super::{Caught, error, returned};
use crate::Result;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(thread_local_v2, js_name = process)]
    static PROCESS: Process;

    type Process;
    #[wasm_bindgen(method, getter)]
    fn env(this: &Process) -> Variables;
    #[wasm_bindgen(method, getter)]
    fn platform(this: &Process) -> String;
    #[wasm_bindgen(method, getter, js_name = execPath)]
    fn exec_path(this: &Process) -> String;
    #[wasm_bindgen(method, getter)]
    fn pid(this: &Process) -> u32;
    #[wasm_bindgen(method, catch)]
    fn cwd(this: &Process) -> Result<String, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn kill(this: &Process, pid: u32, signal: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(method, getter, js_name = kill)]
    fn kill_method(this: &Process) -> Method;
    // Each stream is opened on first use, which can fail.
    #[wasm_bindgen(method, getter, catch)]
    fn stdin(this: &Process) -> Result<Option<Stream>, JsValue>;
    #[wasm_bindgen(method, getter, catch)]
    fn stdout(this: &Process) -> Result<Option<Stream>, JsValue>;
    #[wasm_bindgen(method, getter, catch)]
    fn stderr(this: &Process) -> Result<Option<Stream>, JsValue>;

    #[wasm_bindgen(extends = Object)]
    type Variables;
    /// Not always a string: `toString` is a name like any other.
    #[wasm_bindgen(method, indexing_getter)]
    fn get(this: &Variables, name: &str) -> JsValue;
    #[wasm_bindgen(method, indexing_deleter, catch)]
    fn delete(this: &Variables, name: &str) -> Result<(), JsValue>;

    #[wasm_bindgen(js_name = String)]
    fn stringify(value: &JsValue) -> String;
}

pub fn var(name: &str) -> Option<String> {
    let value = PROCESS.with(Process::env).get(name);
    // Bun 1.3 keeps a number or a boolean as it was assigned.
    value.as_string().or_else(|| (value.as_f64().is_some() || value.as_bool().is_some()).then(|| stringify(&value)))
}

pub fn var_names() -> Vec<String> {
    Object::keys::<JsValue>(&PROCESS.with(Process::env)).iter().filter_map(|name| name.as_string()).collect()
}

pub fn remove_var(name: &str) {
    let _ = PROCESS.with(Process::env).delete(name);
}

pub fn current_directory() -> Option<String> {
    PROCESS.with(Process::cwd).ok()
}

pub fn platform() -> String {
    PROCESS.with(Process::platform)
}

pub fn executable() -> String {
    PROCESS.with(Process::exec_path)
}

pub fn pid() -> u32 {
    PROCESS.with(Process::pid)
}

/// Sends signal 0, which only tests whether a signal could be sent.
pub fn probe(pid: u32) -> Result<()> {
    PROCESS.with(|process| process.kill(pid, 0)).map_err(error)
}

pub(super) fn group_killer(leader: u32, signal: &str) -> BoundCall {
    let arguments = [(-f64::from(leader)).into(), signal.into()];
    PROCESS.with(|process| BoundCall::new(&process.kill_method(), process, &arguments))
}

pub fn stdin() -> Source {
    Source::new(PROCESS.with(Process::stdin).ok().flatten())
}

pub fn is_stdin_a_terminal() -> bool {
    matches!(PROCESS.with(Process::stdin), Ok(Some(stdin)) if stdin.is_tty() == Some(true))
}

pub fn write_stdout(text: &str) {
    write(PROCESS.with(Process::stdout), text);
}

pub fn write_stderr(text: &str) {
    write(PROCESS.with(Process::stderr), text);
}

fn write(stream: Caught<Stream>, text: &str) {
    if let Ok(Some(stream)) = stream {
        let _ = stream.write(&text.into());
    }
}

/// Resolves once `text` has left.
pub async fn deliver_stdout(text: &str) -> Result<()> {
    let (sender, mut written) = mpsc::unbounded();
    // Left to the garbage collector, since it may be called after this future is dropped.
    let done = Closure::<dyn Fn(JsValue)>::new(move |failure| drop(sender.unbounded_send(failure))).into_js_value();
    returned(PROCESS.with(Process::stdout))?.write_then(&text.into(), &done).map_err(error)?;

    match written.next().await {
        Some(failure) if failure.is_truthy() => Err(error(failure)),
        _ => Ok(()),
    }
}
