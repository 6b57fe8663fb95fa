//! Sharing the thread with the host. All tasks draw on one time slice, so that steps which are
//! each short do not add up to a stall.

use std::cell::Cell;

use super::time::{now_ms, sleep};

const SLICE_MS: u64 = 5;

thread_local! {
    /// Per wasm instance.
    static SLICE_START_MS: Cell<u64> = const { Cell::new(0) };
}

/// Call this in every iteration of a long loop, and before a costly step. It pauses only when the slice is used up.
pub async fn breathe() {
    if now_ms().abs_diff(SLICE_START_MS.get()) >= SLICE_MS {
        sleep(0).await;
        SLICE_START_MS.set(now_ms());
    }
}

/// [`Iterator::collect`], with a [`breathe`] after each item.
pub async fn collect<T, C: Default + Extend<T>>(items: impl IntoIterator<Item = T>) -> C {
    let mut collected = C::default();
    for item in items {
        collected.extend([item]);
        breathe().await;
    }
    collected
}
