//! Runs the host's half: polls for commands, has the session carry them out, and sends back what happens.

use async_trait::async_trait;

use super::protocol::{BridgeEvent, LONGEST_POLL_MS, Modes, Poll, Reply};
use super::responder::{Responder, backoff_ms};
use crate::ask::session::SessionHandle;
use crate::sys::{log, time};
use crate::util::concurrent::{alongside, race};
use crate::util::observable::Observable;
use crate::{ErrorKind, Result};

/// The first delta goes at once; those within this time of it go together.
const BATCH_MS: u64 = 40;
const STATUS_REPEAT_MS: u64 = 500;
/// Keeps two hosts with one token from superseding each other as fast as they can.
const SUPERSEDED_PAUSE_MS: u64 = 1_000;

/// The way to a review's server.
#[async_trait(?Send)]
pub trait BridgeTransport {
    async fn poll(&self, poll: &Poll) -> Result<Reply>;
    /// False if the server no longer wants the question that the events are about.
    async fn send(&self, events: &[BridgeEvent]) -> Result<bool>;
}

/// Answers a review's questions until it closes or cannot be reached. Neither that nor dropping
/// this future stops a turn that is running.
pub async fn offer(session_handle: &SessionHandle, transport: &dyn BridgeTransport) {
    let responder = Observable::default();
    let talk = race(poll(session_handle, transport, &responder), send(transport, &responder));
    let work = async {
        futures::join!(
            answer(session_handle, &responder),
            interrupt(session_handle, &responder),
            report(session_handle, &responder),
            session_handle.probe()
        );
    };
    if let Err(error) = alongside(talk, work).await {
        log::warn(format!("A review goes on without Ask: {error}"));
    }
}

async fn poll(
    session_handle: &SessionHandle,
    transport: &dyn BridgeTransport,
    responder: &Observable<Responder>,
) -> Result<()> {
    loop {
        let reply = with_retries(async || {
            let (status, wait_ms) = (Some(session_handle.status()), Some(LONGEST_POLL_MS as f64));
            transport.poll(&Poll { status, wait_ms, modes: Some(Modes::BOTH), interruptible: Some(true) }).await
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

async fn send(transport: &dyn BridgeTransport, responder: &Observable<Responder>) -> Result<()> {
    loop {
        responder.until(Responder::has_events).await;
        let batch = responder.change(Responder::take_batch);
        let has_text = batch.iter().any(|event| matches!(event, BridgeEvent::Delta { .. }));
        let pause = time::sleep(if has_text { BATCH_MS } else { 0 });
        if !futures::join!(with_retries(async || transport.send(&batch).await), pause).0? {
            responder.change(|responder| responder.refused(&batch));
        }
    }
}

async fn with_retries<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    let mut failures = 0;
    loop {
        let error = match attempt().await {
            Err(error) if !error.is(ErrorKind::Refused) => error,
            result => return result,
        };
        failures += 1;
        time::sleep(backoff_ms(failures).ok_or(error)?).await;
    }
}

async fn answer(session_handle: &SessionHandle, responder: &Observable<Responder>) {
    loop {
        let ask = responder.find(|responder| responder.current().cloned()).await;
        let progress = |progress| responder.change(|responder| responder.progress(progress));
        let result = session_handle.answer(&ask, &progress, responder.until(Responder::must_stop)).await;
        responder.change(|responder| {
            // The status goes first, so that the server knows it when the next question comes.
            responder.report(session_handle.status());
            responder.finish(result);
        });
    }
}

async fn interrupt(session_handle: &SessionHandle, responder: &Observable<Responder>) {
    loop {
        let id = responder.find(|responder| responder.interrupt().cloned()).await;
        let result = session_handle.interrupt().await.map_err(|error| error.to_string());
        responder.change(|responder| {
            responder.report(session_handle.status());
            responder.interrupted(id, result);
        });
    }
}

async fn report(session_handle: &SessionHandle, responder: &Observable<Responder>) {
    let report = || responder.change(|responder| responder.report(session_handle.status()));
    loop {
        let status = session_handle.status();
        report();
        // Said twice, as a poll that left earlier with the old status can arrive later.
        if time::timeout(STATUS_REPEAT_MS, session_handle.leaves(status)).await.is_none() {
            report();
            session_handle.leaves(status).await;
        }
    }
}
