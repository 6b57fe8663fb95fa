//! Events of a Node emitter or an `EventTarget`, as a stream.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures::channel::mpsc;
use futures::{Stream, StreamExt};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type EventEmitter;
    #[wasm_bindgen(method, catch)]
    fn on(this: &EventEmitter, name: &str, listener: &JsValue) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = removeListener)]
    fn remove_listener(this: &EventEmitter, name: &str, listener: &JsValue) -> Result<(), JsValue>;

    pub type EventTarget;
    #[wasm_bindgen(method, catch, js_name = addEventListener)]
    fn add_event_listener(this: &EventTarget, name: &str, listener: &JsValue) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = removeEventListener)]
    fn remove_event_listener(this: &EventTarget, name: &str, listener: &JsValue) -> Result<(), JsValue>;

    #[wasm_bindgen(thread_local_v2, js_namespace = Function, js_name = prototype)]
    static DO_NOTHING: JsValue;
}

impl EventEmitter {
    /// An `error` event that nobody listens to ends the host. This listener lasts, and is not in wasm.
    pub(super) fn ignore_errors(&self) {
        let _ = DO_NOTHING.with(|listener| self.on("error", listener));
    }

    /// See [`Events::listen`].
    pub(super) fn events<T: 'static>(
        &self,
        names: &[&'static str],
        read: impl Fn(&str, [JsValue; 2]) -> T + 'static,
    ) -> Events<T> {
        Events::listen(EventSource::Emitter(self.clone()), names, read)
    }
}

/// A source that refuses a listener just never emits.
pub enum EventSource {
    Emitter(EventEmitter),
    Target(EventTarget),
}

impl EventSource {
    fn add(&self, name: &str, listener: &Listener) {
        let _ = match self {
            Self::Emitter(emitter) => emitter.on(name, listener.as_ref()),
            Self::Target(target) => target.add_event_listener(name, listener.as_ref()),
        };
    }

    fn remove(&self, name: &str, listener: &Listener) {
        let _ = match self {
            Self::Emitter(emitter) => emitter.remove_listener(name, listener.as_ref()),
            Self::Target(target) => target.remove_event_listener(name, listener.as_ref()),
        };
    }
}

type Listener = Closure<dyn Fn(JsValue, JsValue)>;

/// Dropping this frees its listeners. Left to the garbage collector, they would pile up in wasm memory.
pub struct Events<T> {
    source: EventSource,
    listeners: Vec<(&'static str, Listener)>,
    received: mpsc::UnboundedReceiver<T>,
}

impl<T: 'static> Events<T> {
    /// `read` gets each event's name and first two arguments, at the moment that it is emitted.
    pub(in crate::sys) fn listen(
        source: EventSource,
        names: &[&'static str],
        read: impl Fn(&str, [JsValue; 2]) -> T + 'static,
    ) -> Self {
        let (sender, received) = mpsc::unbounded();
        let read = Rc::new(read);
        let mut listeners = Vec::new();
        for &name in names {
            let (sender, read) = (sender.clone(), read.clone());
            let listener = Listener::new(move |a, b| drop(sender.unbounded_send(read(name, [a, b]))));
            source.add(name, &listener);
            listeners.push((name, listener));
        }
        Self { source, listeners, received }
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
        for (name, listener) in &self.listeners {
            self.source.remove(name, listener);
        }
    }
}
