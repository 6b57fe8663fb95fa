//! A value that futures can wait on.

use std::cell::RefCell;
use std::task::{Poll, Waker};

#[derive(Default)]
pub struct Observable<T> {
    value: RefCell<T>,
    waiting: RefCell<Vec<Waker>>,
}

impl<T> Observable<T> {
    pub fn new(value: T) -> Self {
        Self { value: RefCell::new(value), waiting: RefCell::default() }
    }

    pub fn read<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&self.value.borrow())
    }

    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.value.borrow_mut());
        self.waiting.take().into_iter().for_each(Waker::wake);
        result
    }

    /// The first `Some` that `find` gives, now or after a change.
    pub async fn find<R>(&self, mut find: impl FnMut(&T) -> Option<R>) -> R {
        std::future::poll_fn(|context| {
            if let Some(found) = self.read(&mut find) {
                return Poll::Ready(found);
            }
            let mut waiting = self.waiting.borrow_mut();
            if !waiting.iter().any(|waker| waker.will_wake(context.waker())) {
                waiting.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await
    }

    pub async fn until(&self, holds: impl Fn(&T) -> bool) {
        self.find(|value| holds(value).then_some(())).await;
    }
}
