//! Keeps files that are generated from Rust types in step with them.

/// Fails if the committed file differs from `content`. With `UPDATE=1` it rewrites the file instead.
pub fn assert_current(path: &str, content: &str) {
    let file = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&file, content).unwrap();
    }
    let committed = std::fs::read_to_string(&file).unwrap_or_default().replace("\r\n", "\n");
    assert!(committed == content, "{path} is out of date: run `UPDATE=1 cargo test`");
}

/// A type as TypeScript, with its doc comment.
pub fn typescript<T: ts_rs::TS>() -> String {
    let config = ts_rs::Config::new().with_large_int("number");
    format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&config))
}
