//! A single-threaded executor. As in Node, all that is ready runs before the next timer fires.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use super::clock;
use crate::util::concurrent::OnDrop;

type TaskId = u64;
type ReadyQueue = Arc<Mutex<VecDeque<TaskId>>>;

thread_local! {
    /// Never dropped: a task that was spawned outside `run` may hold things whose own thread-locals are gone by then.
    static TASKS: ManuallyDrop<RefCell<BTreeMap<TaskId, Spawned>>> = ManuallyDrop::default();
    static READY: ReadyQueue = ReadyQueue::default();
    static LAST_ID: Cell<TaskId> = const { Cell::new(0) };
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

struct Spawned {
    work: LocalBoxFuture<'static, ()>,
    waker: Waker,
}

struct TaskWaker {
    id: TaskId,
    ready: ReadyQueue,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        let mut ready = self.ready.lock().unwrap();
        if !ready.contains(&self.id) {
            ready.push_back(self.id);
        }
    }
}

/// The id and the waker of a new task, which starts out ready.
fn register() -> (TaskId, Waker) {
    let id = LAST_ID.get() + 1;
    LAST_ID.set(id);
    let waker = Waker::from(Arc::new(TaskWaker { id, ready: READY.with(Arc::clone) }));
    waker.wake_by_ref();
    (id, waker)
}

/// Outside [`run`], the work waits for the next one.
pub fn spawn(work: impl Future<Output = ()> + 'static) {
    let (id, waker) = register();
    TASKS.with(|tasks| tasks.borrow_mut().insert(id, Spawned { work: work.boxed_local(), waker }));
}

/// Runs `future` and every spawned task until `future` ends, and then drops the tasks.
///
/// When nothing can run and no child process or pipe is awaited, the clock jumps to the next timer.
/// Panics with "deadlock" if there is none, or once the jumps add up to 60 days.
pub fn run<T>(future: impl Future<Output = T>) -> T {
    assert!(!IS_RUNNING.replace(true), "`run` cannot be nested");
    let _finish = OnDrop(finish);
    let mut future = Box::pin(future);
    let (main, waker) = register();
    let mut jumped_ms = 0;

    loop {
        match READY.with(|ready| ready.lock().unwrap().pop_front()) {
            Some(id) if id == main => {
                if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                    return output;
                }
            }
            Some(id) => poll_task(id),
            None => clock::fire_next_timer(&mut jumped_ms),
        }
    }
}

fn poll_task(id: TaskId) {
    // Taken out while it runs, so that it can spawn others.
    let Some(mut task) = TASKS.with(|tasks| tasks.borrow_mut().remove(&id)) else { return };
    if task.work.as_mut().poll(&mut Context::from_waker(&task.waker)).is_pending() {
        TASKS.with(|tasks| tasks.borrow_mut().insert(id, task));
    }
}

fn finish() {
    // One at a time, as dropping a task can spawn another.
    while let Some(task) = TASKS.with(|tasks| tasks.borrow_mut().pop_first()) {
        drop(task);
    }
    IS_RUNNING.set(false);
}
