//! Events of an object that the host has given us, as a stream.

use wasm_bindgen::JsCast;

use super::js::Js;
use super::node::events::EventSource;
pub use super::node::events::Events;

impl<T: 'static> Events<T> {
    /// `read` gets each event's name and first two arguments, at the moment that it is emitted.
    /// A `source` that is neither a Node emitter nor an `EventTarget` gives no events.
    pub fn new(source: &Js, names: &[&'static str], read: impl Fn(&str, [Js; 2]) -> T + 'static) -> Self {
        let source = match source.has_method("on") {
            true => EventSource::Emitter(source.0.clone().unchecked_into()),
            false => EventSource::Target(source.0.clone().unchecked_into()),
        };
        Self::listen(source, names, move |name, arguments| read(name, arguments.map(Js)))
    }
}
