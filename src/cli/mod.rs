//! The `signoff` program.

use crate::sys::stdio;
use crate::{Error, Result, USAGE, ask, install, pr};

/// Returns the exit code.
pub async fn run(arguments: Vec<String>) -> u8 {
    match dispatch(arguments).await {
        Ok(()) => 0,
        Err(error) => {
            stdio::report(&format!("signoff: {error}"));
            if error.is(USAGE) { 2 } else { 1 }
        }
    }
}

async fn dispatch(mut arguments: Vec<String>) -> Result<()> {
    let viewer = ask::cli_viewer();
    let command = if arguments.is_empty() { String::new() } else { arguments.remove(0) };
    match command.as_str() {
        "serve" => ask::serve_for_parent(viewer).await,
        "review-pr" => pr::cli(arguments).await,
        "install" | "uninstall" | "doctor" => install::cli(&command, arguments).await,
        _ => Err(Error::usage(format!("`{command}` is not a command."))),
    }
}
