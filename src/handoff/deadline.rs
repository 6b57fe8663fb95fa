//! How long to wait for git, the host or a lock. All waits end soon after shutdown begins, so
//! that a handoff is still written, saying what it could not find out.

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{LocalBoxFuture, Shared};

use crate::sys::time;

/// Most of the time that shutdown gets; the rest is for writing.
const AFTER_SHUTDOWN_MS: u64 = 1700;

#[derive(Clone)]
pub struct Deadline(Shared<LocalBoxFuture<'static, ()>>);

impl Deadline {
    /// Drop the sender when shutdown begins.
    pub fn new() -> (Self, oneshot::Sender<()>) {
        let (open, shutdown) = oneshot::channel();
        (Self(shutdown.then(|_| time::sleep(AFTER_SHUTDOWN_MS)).boxed_local().shared()), open)
    }

    pub fn for_ms(&self, ms: u64) -> impl Future<Output = ()> + use<> {
        time::timeout(ms, self.0.clone()).map(drop)
    }
}
