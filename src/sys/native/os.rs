//! The user's directories.

use tempfile::TempDir;

use super::process::var;

thread_local! {
    /// So that a test which sets no `HOME` touches neither the real one nor another test's.
    static THROWAWAY_HOME: TempDir = TempDir::new().expect("the temporary directory is writable");
}

pub fn home_directory() -> String {
    var("HOME").unwrap_or_else(|| THROWAWAY_HOME.with(|home| home.path().display().to_string()))
}

pub fn temp_directory() -> String {
    var("TMPDIR").unwrap_or_else(|| std::env::temp_dir().display().to_string())
}
