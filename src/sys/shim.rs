//! The package and the loader that this wasm instance came from.

pub use super::backend::loader::package_directory;

/// Gives the loader a panic's message, for the calls that it is about to reject.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|info| {
        console_error_panic_hook::hook(info);
        super::node::loader::panicked(&info.to_string());
    }));
}
