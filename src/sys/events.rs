//! Events of a Node emitter or an `EventTarget`, as a stream.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures::channel::mpsc;
use futures::{Stream, StreamExt};
use wasm_bindgen::prelude::*;

use super::js::{Js, args};

type Listener = Closure<dyn Fn(JsValue, JsValue)>;

/// Dropping this frees its listeners. Left to the garbage collector, they would pile up in wasm memory.
pub struct Events<T> {
    source: Js,
    listeners: Vec<(&'static str, Listener)>,
    received: mpsc::UnboundedReceiver<T>,
}

impl<T: 'static> Events<T> {
    /// `read` gets each event's name and first two arguments, at the moment that it is emitted.
    pub fn new(source: &Js, names: &[&'static str], read: impl Fn(&str, [Js; 2]) -> T + 'static) -> Self {
        let (sender, received) = mpsc::unbounded();
        let read = Rc::new(read);
        let add = if source.has_method("on") { "on" } else { "addEventListener" };
        let listen = |&name: &&'static str| {
            let (sender, read) = (sender.clone(), read.clone());
            let listener = Listener::new(move |a, b| drop(sender.unbounded_send(read(name, [Js(a), Js(b)]))));
            let _ = source.call(add, args![name, Js(listener.as_ref().clone())]);
            (name, listener)
        };
        Self { source: source.clone(), listeners: names.iter().map(listen).collect(), received }
    }

    /// Never resolves if no event comes.
    pub async fn first(mut self) -> T {
        self.received.next().await.expect("the listeners hold the sender")
    }
}

impl<T> Stream for Events<T> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        self.received.poll_next_unpin(context)
    }
}

impl<T> Drop for Events<T> {
    fn drop(&mut self) {
        let remove = if self.source.has_method("on") { "removeListener" } else { "removeEventListener" };
        for (name, listener) in &self.listeners {
            let _ = self.source.call(remove, args![*name, Js(listener.as_ref().clone())]);
        }
    }
}

/// An `error` event that nobody listens to ends the host. This listener lasts, and is not in wasm.
pub(super) fn ignore_errors(emitter: &Js) {
    let do_nothing = Js::global("Function").get("prototype");
    let _ = emitter.call("on", args!["error", do_nothing]);
}
