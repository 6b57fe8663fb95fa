//! Reading a Node stream at our own pace, so that a fast writer waits instead of filling memory.

use std::task::Poll;

use futures::StreamExt;

use super::Bytes;
use super::events::{Events, ignore_errors};
use super::js::Js;
use crate::{Error, ErrorKind, Result};

pub struct Reader {
    stream: Js,
    /// `None` for more to read, else how the stream has ended.
    events: Events<Option<Result<()>>>,
    end: Option<Result<()>>,
}

impl Reader {
    pub(super) fn new(stream: Js) -> Self {
        ignore_errors(&stream);
        let events = Events::new(&stream, &["readable", "end", "close", "error"], |name, [error, _]| match name {
            "readable" => None,
            "error" => Some(Err(error.into_error())),
            _ => Some(Ok(())),
        });
        // A program that could not start has no streams.
        Self { end: stream.is_absent().then_some(Ok(())), stream, events }
    }

    /// The next piece, or `None` at the end. Dropping this future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        std::future::poll_fn(|context| {
            while let Poll::Ready(Some(end)) = self.events.poll_next_unpin(context) {
                self.end = self.end.take().into_iter().chain(end).reduce(Result::and);
            }
            match (self.stream.call("read", &[]), &mut self.end) {
                (Ok(piece), _) if !piece.is_absent() => Poll::Ready(Ok(Some(Bytes::from_js(piece)))),
                (_, Some(end)) => Poll::Ready(std::mem::replace(end, Ok(())).map(|()| None)),
                (_, None) => Poll::Pending,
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
                return Err(Error::new(format!("it is larger than the limit of {} KB", limit >> 10))
                    .with_kind(ErrorKind::TooLarge));
            }
            pieces.push(piece);
        }
        Ok(Bytes::gather(&pieces).await)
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
