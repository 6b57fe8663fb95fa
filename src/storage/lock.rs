//! One holder at a time, across processes. A crash cannot leave it locked.
//!
//! Each contender makes a file of its own, and holds the lock if it then sees no other. As no two files ever have one
//! name, removing a dead contender's file cannot take the lock from a live one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use futures::lock::{Mutex, OwnedMutexGuard};

use super::marker::{self, Marker};
use crate::Result;
use crate::sys::{env, fs, path, random, time};
use crate::util::text::digest;

const RETRY_MS: u64 = 5;

thread_local! {
    /// Within one instance, contenders wait in line and do not poll.
    static QUEUES: RefCell<BTreeMap<String, Weak<Mutex<()>>>> = RefCell::default();
}

/// Dropping this releases the lock.
pub struct Lock {
    marker: Marker,
    _first_in_line: OwnedMutexGuard<()>,
}

impl Lock {
    pub fn directory() -> String {
        path::join(&[&env::state_directory(), "locks"])
    }

    /// Waits for as long as a live holder has `resource`.
    pub async fn acquire(resource: &str) -> Result<Self> {
        Self::acquire_in(&Self::directory(), resource).await
    }

    pub async fn acquire_in(directory: &str, resource: &str) -> Result<Self> {
        let name = digest(resource);
        let first_in_line = queue(&name).lock_owned().await;
        loop {
            let marker = Marker::create(directory, &name).await?;
            if !has_rival(directory, &name, &marker).await? {
                return Ok(Self { marker, _first_in_line: first_in_line });
            }
            drop(marker);
            // Two that backed off together must not come back together.
            time::sleep(RETRY_MS + u64::from(random::bytes(1)[0]) % (4 * RETRY_MS)).await;
        }
    }

    /// False if this process was suspended for so long that another took it for dead.
    pub async fn is_held(&self) -> bool {
        fs::link_metadata(&self.marker.file).await.is_ok()
    }

    /// About when the lock was taken, by the clock that gives files their times.
    pub async fn file_time_ms(&self) -> Result<f64> {
        Ok(fs::link_metadata(&self.marker.file).await?.modified_ms)
    }
}

fn queue(name: &str) -> Arc<Mutex<()>> {
    QUEUES.with_borrow_mut(|queues| {
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(name).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(name.into(), Arc::downgrade(&queue));
        queue
    })
}

async fn has_rival(directory: &str, name: &str, own: &Marker) -> Result<bool> {
    for other in fs::list(directory).await?.iter().filter(|other| other.starts_with(name)) {
        let file = path::join(&[directory, other]);
        if file == own.file {
            continue;
        }
        if marker::is_alive(&file).await {
            return Ok(true);
        }
        fs::remove(&file).await?;
    }
    Ok(false)
}
