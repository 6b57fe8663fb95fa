//! `node:net`.

use wasm_bindgen::prelude::*;

use super::loader::{Owned, builtin};
use super::stream::{Source, Stream};
use super::{error, returned};
use crate::Result;

#[wasm_bindgen]
extern "C" {
    type Net;
    #[wasm_bindgen(method, catch)]
    fn connect(this: &Net, port: u16, host: &str) -> Result<Option<Stream>, JsValue>;
}

/// Dropping this closes the connection.
pub struct Socket {
    stream: Stream,
    _open: Option<Owned>,
}

impl Socket {
    /// A failure to connect shows when the source is read.
    pub fn connect(host: &str, port: u16) -> Result<(Self, Source)> {
        let stream = returned(builtin::<Net>("node:net").connect(port, host))?;
        let socket = Self { _open: stream.destroyed_on_drop(), stream: stream.clone() };
        Ok((socket, Source::new(Some(stream))))
    }

    pub fn write(&self, text: &str) -> Result<()> {
        self.stream.write(&text.into()).map_err(error)
    }
}
