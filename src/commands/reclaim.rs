//! Takes our command names back from Markdown stubs, which load after plugins and win.

use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use futures::lock::Mutex;
use futures::{Stream, StreamExt};

use super::catalog::CommandName;
use crate::Result;

/// The pauses between checks after start-up, for hosts that send no events.
const TICKS_MS: [u64; 4] = [300, 1200, 4000, 10_000];

/// For the life of the plugin. One is enough for any number of stubs, so needing more means that
/// another plugin wants the names too.
pub const MAX_RECLAIMS: u32 = 5;

pub struct ListedCommand {
    pub name: String,
    pub description: String,
}

#[async_trait(?Send)]
pub trait Registry {
    /// Whether a draft that can add commands has been seen yet.
    fn can_add(&self) -> bool;
    /// The names to keep.
    fn claims(&self) -> Vec<CommandName>;
    async fn list(&self) -> Result<Vec<ListedCommand>>;
    /// Adds the claims after every other transform, and reloads.
    async fn register_again(&self) -> Result<()>;
}

/// Checks on each tick, and on each of `changes`: with a slow neighbour the stubs load after the last tick.
pub async fn keep_names(
    registry: &dyn Registry,
    sleep: &dyn Fn(u64) -> LocalBoxFuture<'static, ()>,
    mut changes: impl Stream<Item = ()> + Unpin,
    warn: &dyn Fn(String),
) {
    let reclaims = Mutex::new(0);
    let check = async || {
        let settled = check(registry, &mut *reclaims.lock().await).await;
        settled.inspect_err(|error| warn(format!("Stubs may be running in place of signoff's commands: {error}")))
    };
    let on_ticks = async {
        for pause in TICKS_MS {
            sleep(pause).await;
            if check().await != Ok(false) {
                break;
            }
        }
    };
    // A list that could not be read may be readable after the next change.
    let on_changes = async {
        while changes.next().await.is_some() && (check().await.is_ok() || *reclaims.lock().await < MAX_RECLAIMS) {}
    };
    futures::join!(on_ticks, on_changes);
}

/// Reclaims if need be. Returns whether ownership has outlived a reclaim.
async fn check(registry: &dyn Registry, reclaims: &mut u32) -> Result<bool> {
    // Listing is what makes the host run our transform, so it comes before the probe.
    let listed = registry.list().await?;
    if !registry.can_add() {
        return Ok(false);
    }
    let is_ours = |claim: &CommandName| {
        listed.iter().any(|command| command.name == claim.name && command.description == claim.description)
    };
    let Some(lost) = registry.claims().into_iter().find(|claim| !is_ours(claim)) else { return Ok(*reclaims > 0) };
    if *reclaims == MAX_RECLAIMS {
        return Err(crate::Error::new(format!("something else keeps taking /{}, so it is left to that", lost.name)));
    }
    *reclaims += 1;
    registry.register_again().await.map(|()| false)
}
