//! Paths by the platform's rules. `std::path` knows only Unix ones in wasm.

use super::backend::path as backend;

pub fn join(parts: &[&str]) -> String {
    backend::join(parts)
}

/// `path` made absolute against `base`.
pub fn resolve(base: &str, path: &str) -> String {
    backend::resolve(base, path)
}

pub fn parent(path: &str) -> String {
    backend::dirname(path)
}

pub fn file_name(path: &str) -> String {
    backend::basename(path)
}

pub fn is_absolute(path: &str) -> bool {
    backend::is_absolute(path)
}

/// `path` relative to `base`, with forward slashes, if it is `base` or lies inside. Links are not followed.
pub fn inside(base: &str, path: &str) -> Option<String> {
    let relative = backend::relative(base, &resolve(base, path));
    let relative = if super::backend::process::platform() == "win32" { relative.replace('\\', "/") } else { relative };
    (relative != ".." && !relative.starts_with("../") && !is_absolute(&relative)).then_some(relative)
}
