//! The clock. The loader unrefs timers, so no wait keeps a process alive.

use super::backend::clock;
use crate::util::concurrent::within;

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    clock::now_ms()
}

/// `2026-09-20T22:09:37.121Z`
pub fn iso(ms: u64) -> String {
    const LAST_VALID_DATE: u64 = 8_640_000_000_000_000;
    clock::iso(ms.min(LAST_VALID_DATE))
}

pub fn sleep(ms: u64) -> impl Future<Output = ()> {
    clock::sleep(ms)
}

/// The future's output, or `None` (and the future dropped) if it takes longer than `ms`.
pub fn timeout<T>(ms: u64, future: impl Future<Output = T>) -> impl Future<Output = Option<T>> {
    within(sleep(ms), future)
}
