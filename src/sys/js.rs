//! A JavaScript value whose shape is probed rather than trusted: reading never throws, and a
//! call that throws is an `Err`. For the host adapters; Node has declared bindings in `sys::node`.

use js_sys::{Array, Function, Object, Promise, Reflect};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, future_to_promise};

use crate::{Error, ErrorKind, Result};

/// The arguments of a call, each converted to [`Js`].
macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::sys::js::Js::from($value)),*] };
}
pub(crate) use args;

#[wasm_bindgen]
extern "C" {
    /// With a plain `JsValue` as its result, each exception would leak a slot of wasm-bindgen's table.
    #[wasm_bindgen(catch, js_namespace = Reflect)]
    fn apply(function: &Function, this: &JsValue, arguments: &JsValue) -> Result<Option<Object>, JsValue>;
}

#[derive(Clone)]
pub struct Js(pub JsValue);

impl Js {
    pub const UNDEFINED: Self = Self(JsValue::UNDEFINED);

    pub fn global(name: &str) -> Self {
        Self(js_sys::global().into()).get(name)
    }

    pub fn object(fields: &[(&str, Js)]) -> Self {
        let object = Self(Object::new().into());
        fields.iter().for_each(|(key, value)| object.set(key, value));
        object
    }

    pub fn array(items: impl IntoIterator<Item = impl Into<Js>>) -> Self {
        Self(items.into_iter().map(|item| item.into().0).collect::<Array>().into())
    }

    /// Plain objects and arrays, which survive the host's JSON pass.
    pub fn of(value: &impl Serialize) -> Self {
        let serializer = serde_wasm_bindgen::Serializer::json_compatible();
        Self(value.serialize(&serializer).unwrap_or(JsValue::UNDEFINED))
    }

    /// A function of up to three arguments, for the host to keep. Only the garbage collector frees it.
    pub fn function(body: impl Fn([Js; 3]) -> Js + 'static) -> Self {
        let closure = move |a, b, c| body([Js(a), Js(b), Js(c)]).0;
        Self(Closure::<dyn Fn(JsValue, JsValue, JsValue) -> JsValue>::new(closure).into_js_value())
    }

    pub fn promise(future: impl Future<Output = Result<Js>> + 'static) -> Self {
        let settled =
            async { future.await.map(|value| value.0).map_err(|error| js_sys::Error::new(&error.to_string()).into()) };
        Self(future_to_promise(settled).into())
    }

    pub fn get(&self, key: &str) -> Self {
        if self.is_absent() {
            return Self::UNDEFINED;
        }
        Reflect::get(&self.0, &key.into()).map_or(Self::UNDEFINED, Self)
    }

    pub fn set(&self, key: &str, value: impl Into<Js>) {
        // A frozen object keeps its value, which is all that a failure here can mean.
        let _ = Reflect::set(&self.0, &key.into(), &value.into().0);
    }

    pub fn delete(&self, key: &str) {
        let _ = Reflect::delete_property(self.0.unchecked_ref::<Object>(), &key.into());
    }

    pub fn keys(&self) -> Vec<String> {
        let keys = self.0.is_object().then(|| Object::keys(self.0.unchecked_ref::<Object>()));
        keys.iter().flat_map(Array::iter).filter_map(|key| key.as_string()).collect()
    }

    pub fn is_absent(&self) -> bool {
        self.0.is_undefined() || self.0.is_null()
    }

    pub fn is_true(&self) -> bool {
        self.0.as_bool() == Some(true)
    }

    pub fn has_method(&self, name: &str) -> bool {
        self.get(name).0.is_function()
    }

    pub fn string(&self) -> Option<String> {
        self.0.as_string()
    }

    /// The string under `key`, or an empty one.
    pub fn text(&self, key: &str) -> String {
        self.get(key).string().unwrap_or_default()
    }

    pub fn number(&self) -> Option<f64> {
        self.0.as_f64()
    }

    /// The elements, if this is an array.
    pub fn items(&self) -> Option<Vec<Js>> {
        self.0.dyn_ref::<Array>().map(|array| array.iter().map(Self).collect())
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_wasm_bindgen::from_value(self.0.clone()).map_err(|error| Self(error.into()).into_error())
    }

    /// This value as JSON; null where it has no such form.
    pub fn json(&self) -> serde_json::Value {
        let text = Self::global("JSON").call("stringify", args![self]).ok().and_then(|text| text.string());
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub fn call(&self, method: &str, arguments: &[Js]) -> Result<Js> {
        self.get(method).apply(self, arguments, method)
    }

    pub async fn call_async(&self, method: &str, arguments: &[Js]) -> Result<Js> {
        self.call(method, arguments)?.settle().await
    }

    /// Calls this value, as a function.
    pub fn invoke(&self, arguments: &[Js]) -> Result<Js> {
        self.apply(&Self::UNDEFINED, arguments, "a callback")
    }

    fn apply(&self, this: &Js, arguments: &[Js], name: &str) -> Result<Js> {
        let missing = || Error::new(format!("this host has no `{name}`")).with_kind(ErrorKind::Unsupported);
        let function = self.0.dyn_ref::<Function>().ok_or_else(missing)?;
        caught(
            apply(function, &this.0, &Self::array(arguments).0)
                .map(|result| result.map_or(JsValue::UNDEFINED, Into::into)),
        )
    }

    pub fn construct(&self, arguments: &[Js]) -> Result<Js> {
        caught(Reflect::construct(
            self.0.unchecked_ref::<Function>(),
            Self::array(arguments).0.unchecked_ref::<Array>(),
        ))
    }

    /// A function that makes this call later without entering wasm, so it works after a crash.
    pub fn bind(&self, method: &str, arguments: &[Js]) -> Js {
        let all: Vec<Js> = std::iter::once(self).chain(arguments).cloned().collect();
        self.get(method).call("bind", &all).unwrap_or(Self::UNDEFINED)
    }

    /// Awaits this value, whether or not it is a promise.
    pub async fn settle(self) -> Result<Js> {
        caught(JsFuture::from(Promise::resolve(&self.0)).await)
    }

    /// The iterator of an async iterable; step it with [`Js::next`].
    pub fn async_iterator(&self) -> Result<Js> {
        caught(Reflect::get(&self.0, &js_sys::Symbol::async_iterator()))?.apply(self, &[], "async iterator")
    }

    pub async fn next(&self) -> Result<Option<Js>> {
        let step = self.call_async("next", &[]).await?;
        Ok((!step.get("done").is_true()).then(|| step.get("value")))
    }

    /// OpenCode's errors may have an empty message and only a `_tag`; `fetch` hides the reason in `cause`.
    pub fn into_error(self) -> Error {
        let field = |value: &Js, key| value.get(key).string().filter(|text| !text.is_empty());
        let cause = self.get("cause");
        let code = field(&self, "code").or_else(|| field(&self, "_tag")).or_else(|| field(&cause, "code"));
        let message = field(&self, "message").or_else(|| self.string()).or_else(|| code.clone());
        let mut message = message.unwrap_or_else(|| self.json().to_string());
        if let Some(reason) = field(&cause, "message").filter(|reason| !message.contains(reason)) {
            message = format!("{message} ({reason})");
        }
        Error::new(message).with_kind(ErrorKind::of_code(&code.unwrap_or_default()))
    }
}

fn caught(result: Result<JsValue, JsValue>) -> Result<Js> {
    result.map(Js).map_err(|thrown| Js(thrown).into_error())
}

macro_rules! convert {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Js {
            fn from(value: $kind) -> Self {
                Self(value.into())
            }
        }
    )*};
}
convert!(&str, String, &String, bool, u16, u32, i32, f64);

impl From<&Js> for Js {
    fn from(value: &Js) -> Self {
        value.clone()
    }
}

impl From<serde_json::Value> for Js {
    fn from(value: serde_json::Value) -> Self {
        Self::of(&value)
    }
}
