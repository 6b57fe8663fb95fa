//! Background work with an owner: dropping the owner drops the work, and with it all that it holds.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::future::{AbortHandle, FutureExt, LocalBoxFuture, abortable};

#[must_use = "dropping a task cancels it"]
pub struct Task(AbortHandle);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self::spawn_boxed(Box::pin(work))
    }

    fn spawn_boxed(work: LocalBoxFuture<'static, ()>) -> Self {
        let (work, handle) = abortable(work);
        super::backend::spawn(work.map(drop));
        Self(handle)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Any number of tasks. A finished one is forgotten.
#[derive(Default)]
pub struct Tasks {
    running: Rc<RefCell<BTreeMap<u64, Task>>>,
    spawned: Cell<u64>,
}

impl Tasks {
    pub fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        self.spawn_boxed(Box::pin(work));
    }

    fn spawn_boxed(&self, work: LocalBoxFuture<'static, ()>) {
        let id = self.spawned.replace(self.spawned.get() + 1);
        let running = Rc::downgrade(&self.running);
        let task = Task::spawn(async move {
            work.await;
            running.upgrade().map(|running| running.borrow_mut().remove(&id));
        });
        self.running.borrow_mut().insert(id, task);
    }

    pub fn cancel_all(&self) {
        self.running.take();
    }
}
