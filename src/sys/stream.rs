//! Reading a stream at our own pace, so that a fast writer waits instead of filling memory.

use super::Bytes;
use super::backend::stream::Source;
use crate::{Error, ErrorKind, Result};

pub struct Reader(pub(super) Source);

impl Reader {
    /// The next piece, or `None` at the end. Dropping this future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        Ok(self.0.next().await?.map(Bytes))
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
