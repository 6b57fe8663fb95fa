//! `front.wasm`: the little that runs when OpenCode starts.

use std::cell::Cell;
use std::rc::Rc;

use signoff::host::opencode2::front::{self, Wiring};
use signoff::options::Options;
use signoff::sys::js::Js;
use signoff::sys::{log, shim, time};
use wasm_bindgen::prelude::*;

fn main() {
    shim::report_panics();
}

/// Resolves to the function that stops the background work.
#[wasm_bindgen]
pub async fn setup(ctx: JsValue, shared: JsValue, engine: JsValue) -> JsValue {
    let wiring = Wiring {
        engine: Js(engine),
        shared: Js(shared),
        manifest: signoff::app::manifest,
        sleep: Box::new(|ms| Box::pin(time::sleep(ms))),
        warn: Rc::new(log::warn_unmasked),
    };
    let front = Cell::new(Some(front::setup(Js(ctx), wiring).await));
    Js::function(move |_| front.take().is_some().into()).0
}

/// [`setup`] on OpenCode 1. Returns the hooks.
#[wasm_bindgen]
pub fn hooks(options: JsValue, shared: JsValue, engine: JsValue) -> JsValue {
    let options = Options::read(&Js(options).json());
    let manifest = signoff::app::manifest(&options);
    signoff::host::opencode1::front::hooks(options, manifest, Js(engine), &Js(shared)).0
}
