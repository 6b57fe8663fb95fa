//! One writer at a time in a handoff directory, across processes. A crash cannot leave it locked.

use crate::ErrorKind;
use crate::sys::{env, fs, path, time};
use crate::util::concurrent::within;
use crate::util::text::digest;

/// Writing takes milliseconds, so a lock this old is abandoned, even if its number is some live process's.
const ABANDONED_MS: u64 = 5000;
/// The holder's number is written just after the file is made.
const UNSIGNED_MS: u64 = 500;
const RETRY_MS: u64 = 20;

/// Does `work` under the lock. If that cannot be had before `deadline` ends, the work is done all
/// the same, as every write is atomic even without it.
pub async fn holding<T>(directory: &str, deadline: impl Future<Output = ()>, work: impl Future<Output = T>) -> T {
    let file = path::join(&[&locks_directory(), &digest(directory)]);
    let is_held = take(&file, deadline).await;
    let output = work.await;
    if is_held {
        let _ = fs::remove(&file).await;
    }
    output
}

async fn take(file: &str, deadline: impl Future<Output = ()>) -> bool {
    let _ = fs::create_private_directory(&locks_directory()).await;
    let mut deadline = std::pin::pin!(deadline);
    loop {
        match fs::create_new(file, &env::pid().to_string()).await {
            Err(error) if error.is(ErrorKind::AlreadyExists) => {}
            result => return result.is_ok(),
        }
        if is_abandoned(file).await {
            let _ = fs::remove(file).await;
        }
        if within(&mut deadline, time::sleep(RETRY_MS)).await.is_none() {
            return false;
        }
    }
}

pub fn locks_directory() -> String {
    path::join(&[&env::state_directory(), "handoff", "locks"])
}

async fn is_abandoned(file: &str) -> bool {
    let Ok(found) = fs::link_metadata(file).await else { return false };
    let age = time::now_ms().abs_diff(found.modified_ms as u64);
    match fs::read_text(file, 64).await.ok().flatten().and_then(|pid| pid.trim().parse().ok()) {
        Some(holder) => age > ABANDONED_MS || !env::is_running(holder),
        None => age > UNSIGNED_MS,
    }
}
