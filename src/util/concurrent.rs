//! Futures side by side, in one task.
//!
//! These box their arguments and are not `async fn`s, each of which would hold its futures twice. Nested a few
//! deep, that overflows the stack.

use futures::future::{FutureExt, pending, select};

/// The output of whichever ends first, `first` if both have. The other is dropped.
pub fn race<T>(first: impl Future<Output = T>, second: impl Future<Output = T>) -> impl Future<Output = T> {
    select(Box::pin(first), Box::pin(second)).map(|ended| ended.factor_first().0)
}

/// The output of `work`, or `None` if `deadline` ends first.
pub fn within<T>(deadline: impl Future<Output = ()>, work: impl Future<Output = T>) -> impl Future<Output = Option<T>> {
    race(work.map(Some), deadline.map(|()| None))
}

/// `work`, with `background` running for as long as both last.
pub fn alongside<T>(work: impl Future<Output = T>, background: impl Future<Output = ()>) -> impl Future<Output = T> {
    race(work, background.then(|()| pending()))
}

/// Runs a function when dropped, which is how a cancelled future ends.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
