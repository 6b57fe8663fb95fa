//! Reading a Node stream at our own pace, so that a fast writer waits instead of filling memory.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::{Poll, Waker};

use super::Bytes;
use super::fs::TOO_LARGE;
use super::js::Js;
use crate::{Error, Result};

pub struct Reader {
    stream: Js,
    state: Rc<State>,
}

#[derive(Default)]
struct State {
    waker: RefCell<Option<Waker>>,
    ended: Cell<bool>,
    error: RefCell<Option<Error>>,
}

impl Reader {
    pub(super) fn new(stream: Js) -> Self {
        let state = Rc::new(State::default());
        for event in ["readable", "end", "close", "error"] {
            let state = state.clone();
            stream.on(event, move |[error, ..]| {
                state.ended.set(state.ended.get() || event != "readable");
                if event == "error" {
                    state.error.replace(Some(error.into_error()));
                }
                state.waker.take().into_iter().for_each(Waker::wake);
            });
        }
        // A program that could not start has no streams.
        state.ended.set(stream.is_absent());
        Self { stream, state }
    }

    /// The next piece, or `None` at the end. Dropping this future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        std::future::poll_fn(|context| match self.stream.call("read", &[]) {
            Ok(piece) if !piece.is_absent() => Poll::Ready(Ok(Some(Bytes::from_js(piece)))),
            _ if self.state.ended.get() => Poll::Ready(self.state.error.take().map_or(Ok(None), Err)),
            _ => {
                self.state.waker.replace(Some(context.waker().clone()));
                Poll::Pending
            }
        })
        .await
    }

    /// Everything up to the end, unless that is more than `limit` bytes.
    pub async fn read_to_end(&mut self, limit: usize) -> Result<Bytes> {
        let (mut pieces, mut total) = (Vec::new(), 0);
        while let Some(piece) = self.next().await? {
            total += piece.len();
            if total > limit {
                return Err(
                    Error::new(format!("it is larger than the limit of {} KB", limit >> 10)).with_code(TOO_LARGE)
                );
            }
            pieces.push(piece);
        }
        Ok(Bytes::concat(&pieces))
    }

    /// The first `limit` bytes. The rest is read and thrown away.
    pub async fn read_start(&mut self, limit: usize) -> Bytes {
        let (mut pieces, mut room) = (Vec::new(), limit);
        while let Ok(Some(piece)) = self.next().await {
            if room > 0 {
                pieces.push(piece.slice(0..room));
                room = room.saturating_sub(piece.len());
            }
        }
        Bytes::concat(&pieces)
    }
}
