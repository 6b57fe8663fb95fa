//! Paths by the platform's rules. `std::path` knows only Unix ones in wasm.

use super::js::Js;
use super::shim::builtin;

fn call(function: &str, arguments: &[&str]) -> Js {
    let arguments: Vec<Js> = arguments.iter().map(|&argument| argument.into()).collect();
    builtin("node:path").call(function, &arguments).unwrap_or(Js::UNDEFINED)
}

fn text(function: &str, arguments: &[&str]) -> String {
    call(function, arguments).string().unwrap_or_default()
}

pub fn join(parts: &[&str]) -> String {
    text("join", parts)
}

/// `path` made absolute against `base`.
pub fn resolve(base: &str, path: &str) -> String {
    text("resolve", &[base, path])
}

pub fn parent(path: &str) -> String {
    text("dirname", &[path])
}

pub fn file_name(path: &str) -> String {
    text("basename", &[path])
}

pub fn is_absolute(path: &str) -> bool {
    call("isAbsolute", &[path]).is_true()
}

/// `path` relative to `base`, with forward slashes, if it is `base` or lies inside. Links are not followed.
pub fn inside(base: &str, path: &str) -> Option<String> {
    let relative = text("relative", &[base, &resolve(base, path)]);
    let relative = if super::env::is_windows() { relative.replace('\\', "/") } else { relative };
    (relative != ".." && !relative.starts_with("../") && !is_absolute(&relative)).then_some(relative)
}
