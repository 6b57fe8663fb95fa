//! Runs the host's half: polls for commands, has the session carry them out, and sends back what happens.

use async_trait::async_trait;

use super::protocol::{Event, LONGEST_POLL_MS, Modes, Poll, Reply};
use super::responder::{Responder, backoff_ms};
use crate::Result;
use crate::ask::session::Seat;
use crate::sys::{log, time};
use crate::util::concurrent::{alongside, race};
use crate::util::observable::Watch;

/// The code of an error that trying again cannot mend, as from a server that has no bridge.
pub const REFUSED: &str = "bridge_refused";

/// The first delta goes at once; those within this time of it go together.
const BATCH_MS: u64 = 40;
const STATUS_REPEAT_MS: u64 = 500;
/// Keeps two hosts with one token from superseding each other as fast as they can.
const SUPERSEDED_PAUSE_MS: u64 = 1_000;

/// The way to a review's server.
#[async_trait(?Send)]
pub trait Link {
    async fn poll(&self, poll: &Poll) -> Result<Reply>;
    /// False if the server no longer wants the question that the events are about.
    async fn send(&self, events: &[Event]) -> Result<bool>;
}

/// Answers a review's questions until it closes or cannot be reached. Neither that nor dropping
/// this future stops a turn that is running.
pub async fn offer(seat: &Seat, link: &dyn Link) {
    let responder = Watch::default();
    let talk = race(poll(seat, link, &responder), send(link, &responder));
    let work = async {
        futures::join!(answer(seat, &responder), interrupt(seat, &responder), report(seat, &responder), seat.probe());
    };
    if let Err(error) = alongside(talk, work).await {
        log::warn(format!("A review goes on without Ask: {error}"));
    }
}

async fn poll(seat: &Seat, link: &dyn Link, responder: &Watch<Responder>) -> Result<()> {
    loop {
        let reply = persist(async || {
            let (status, wait_ms) = (Some(seat.status()), Some(LONGEST_POLL_MS as f64));
            link.poll(&Poll { status, wait_ms, modes: Some(Modes::BOTH), interruptible: Some(true) }).await
        })
        .await?;
        if reply.closing {
            return Ok(());
        }
        let was_superseded = reply.superseded;
        responder.change(|responder| responder.receive(reply));
        if was_superseded {
            time::sleep(SUPERSEDED_PAUSE_MS).await;
        }
    }
}

async fn send(link: &dyn Link, responder: &Watch<Responder>) -> Result<()> {
    loop {
        responder.until(Responder::has_events).await;
        let batch = responder.change(Responder::take_batch);
        let has_text = batch.iter().any(|event| matches!(event, Event::Delta { .. }));
        let pause = time::sleep(if has_text { BATCH_MS } else { 0 });
        if !futures::join!(persist(async || link.send(&batch).await), pause).0? {
            responder.change(|responder| responder.refused(&batch));
        }
    }
}

async fn persist<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    let mut failures = 0;
    loop {
        let error = match attempt().await {
            Err(error) if !error.is(REFUSED) => error,
            result => return result,
        };
        failures += 1;
        time::sleep(backoff_ms(failures).ok_or(error)?).await;
    }
}

async fn answer(seat: &Seat, responder: &Watch<Responder>) {
    loop {
        let ask = responder.find(|responder| responder.current().cloned()).await;
        let progress = |progress| responder.change(|responder| responder.progress(progress));
        let result = seat.answer(&ask, &progress, responder.until(Responder::must_stop)).await;
        responder.change(|responder| {
            // The status goes first, so that the server knows it when the next question comes.
            responder.report(seat.status());
            responder.finish(result);
        });
    }
}

async fn interrupt(seat: &Seat, responder: &Watch<Responder>) {
    loop {
        let id = responder.find(|responder| responder.interrupt().cloned()).await;
        let result = seat.interrupt().await.map_err(|error| error.to_string());
        responder.change(|responder| {
            responder.report(seat.status());
            responder.interrupted(id, result);
        });
    }
}

async fn report(seat: &Seat, responder: &Watch<Responder>) {
    let report = || responder.change(|responder| responder.report(seat.status()));
    loop {
        let status = seat.status();
        report();
        // Said twice, as a poll that left earlier with the old status can arrive later.
        if time::timeout(STATUS_REPEAT_MS, seat.leaves(status)).await.is_none() {
            report();
            seat.leaves(status).await;
        }
    }
}
