//! Timers and the date.

use gloo_timers::future::TimeoutFuture;

pub fn now_ms() -> u64 {
    js_sys::Date::now() as u64
}

pub fn iso(ms: u64) -> String {
    js_sys::Date::new(&(ms as f64).into()).to_iso_string().into()
}

pub async fn sleep(ms: u64) {
    // A longer delay would fire at once.
    const LONGEST: u64 = i32::MAX as u64;
    for _ in 0..ms / LONGEST {
        TimeoutFuture::new(LONGEST as u32).await;
    }
    TimeoutFuture::new((ms % LONGEST) as u32).await;
}
