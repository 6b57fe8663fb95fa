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
