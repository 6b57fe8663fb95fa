//! The clock. The loader unrefs timers, so no wait keeps a process alive.

use gloo_timers::future::TimeoutFuture;

use crate::util::concurrent::within;

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    js_sys::Date::now() as u64
}

/// `2026-09-20T22:09:37.121Z`
pub fn iso(ms: u64) -> String {
    const LAST_VALID_DATE: u64 = 8_640_000_000_000_000;
    js_sys::Date::new(&(ms.min(LAST_VALID_DATE) as f64).into()).to_iso_string().into()
}

pub async fn sleep(ms: u64) {
    // A longer delay would fire at once.
    const LONGEST: u64 = i32::MAX as u64;
    for _ in 0..ms / LONGEST {
        TimeoutFuture::new(LONGEST as u32).await;
    }
    TimeoutFuture::new((ms % LONGEST) as u32).await;
}

/// The future's output, or `None` (and the future dropped) if it takes longer than `ms`.
pub fn timeout<T>(ms: u64, future: impl Future<Output = T>) -> impl Future<Output = Option<T>> {
    within(sleep(ms), future)
}
