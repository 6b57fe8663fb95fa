//! What the loader (`js-shim/loader.js`) puts in scope for each wasm instance.

use wasm_bindgen::prelude::*;

use super::js::Js;

#[wasm_bindgen]
extern "C" {
    fn require(name: &str) -> JsValue;
    #[wasm_bindgen(js_namespace = shim)]
    fn own(release: &JsValue);
    #[wasm_bindgen(js_namespace = shim)]
    fn disown(release: &JsValue);
    #[wasm_bindgen(js_namespace = shim)]
    fn closer(opening: &JsValue) -> JsValue;
    #[wasm_bindgen(js_namespace = shim)]
    fn panicked(message: &str);
    /// The directory of the installed package.
    #[wasm_bindgen(js_namespace = shim, js_name = packageDirectory)]
    pub fn package_directory() -> String;
}

/// One of Node's own modules, such as `node:fs`.
pub fn builtin(name: &str) -> Js {
    Js(require(name))
}

/// Gives the loader a panic's message, for the calls that it is about to reject.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|info| {
        console_error_panic_hook::hook(info);
        panicked(&info.to_string());
    }));
}

/// Releases a resource when dropped. A panic runs no destructors, so the loader holds it too.
pub struct Owned(Js);

impl Owned {
    /// `release` must not enter wasm: make it with [`Js::bind`].
    pub fn new(release: Js) -> Self {
        own(&release.0);
        Self(release)
    }

    /// Closes the file that `opening` resolves to, even if that is later. One that is left to the garbage collector
    /// is an uncaught exception in the host.
    pub fn file(opening: &Js) -> Self {
        Self::new(Js(closer(&opening.0)))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        disown(&self.0.0);
        // It fails only when the resource is already gone.
        let _ = self.0.invoke(&[]);
    }
}
