//! `engine.wasm`: the features, for the plugin and for the CLI.

use std::rc::Rc;

use signoff::app::App;
use signoff::host::opencode1::{self, OpenCode1};
use signoff::host::opencode2::{self, OpenCode2};
use signoff::options::Options;
use signoff::sys::js::Js;
use wasm_bindgen::prelude::*;

fn main() {
    signoff::sys::shim::report_panics();
}

/// Returns the function that takes the calls that `front.wasm` forwards.
#[wasm_bindgen]
pub fn start(ctx: JsValue, shared: JsValue) -> JsValue {
    let options = Options::read(&Js(ctx.clone()).get("options").json());
    let host = Rc::new(OpenCode2::new(Js(ctx), Js(shared)));
    opencode2::dispatch::handler(host.clone(), Rc::new(App::new(host, options))).0
}

/// [`start`] on OpenCode 1.
#[wasm_bindgen]
pub fn serve(input: JsValue, options: JsValue, shared: JsValue) -> JsValue {
    let host = Rc::new(OpenCode1::new(&Js(input), &Js(shared)));
    opencode1::dispatch::handler(host.clone(), Rc::new(App::new(host, Options::read(&Js(options).json())))).0
}

/// Resolves to the exit code.
#[wasm_bindgen]
pub async fn cli(arguments: Vec<String>) -> u8 {
    signoff::cli::run(arguments).await
}
