//! What stands in for the installed package.

/// The package's template, which has the manifest and the command stubs but not the built page.
pub fn package_directory() -> String {
    concat!(env!("CARGO_MANIFEST_DIR"), "/pkg-template/").into()
}
