//! Futures side by side, in one task.

use std::pin::pin;

use futures::future::{FutureExt, select};

/// The output of whichever ends first, `first` if both have. The other is dropped.
pub async fn race<T>(first: impl Future<Output = T>, second: impl Future<Output = T>) -> T {
    select(pin!(first), pin!(second)).await.factor_first().0
}

/// The output of `work`, or `None` if `patience` ends first.
pub async fn within<T>(patience: impl Future<Output = ()>, work: impl Future<Output = T>) -> Option<T> {
    race(work.map(Some), patience.map(|()| None)).await
}

/// `work`, with `background` running for as long as both last.
pub async fn alongside<T>(work: impl Future<Output = T>, background: impl Future<Output = ()>) -> T {
    race(work, async {
        background.await;
        std::future::pending().await
    })
    .await
}

/// Runs a function when dropped, which is how a cancelled future ends.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
