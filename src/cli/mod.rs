//! The `signoff` program.

mod reviews;
mod status;

use crate::sys::{log, stdio};
use crate::util::text::nearest;
use crate::{Error, ErrorKind, Result, install, pr, runtime};

const HELP: &str = include_str!("usage.txt");
const COMMANDS: [&str; 8] = ["status", "review", "annotate", "plan", "review-pr", "install", "uninstall", "doctor"];

/// Returns the exit code.
pub async fn run(arguments: Vec<String>) -> u8 {
    let result = dispatch(arguments).await;
    log::flush().await;
    match result {
        Ok(code) => code,
        Err(error) => {
            stdio::report(&format!("signoff: {error}"));
            if error.is(ErrorKind::Usage) { 2 } else { 1 }
        }
    }
}

async fn dispatch(mut arguments: Vec<String>) -> Result<u8> {
    let viewer = runtime::cli_viewer();
    let has =
        |flags: [&str; 2]| arguments.iter().take_while(|word| *word != "--").any(|word| flags.contains(&word.as_str()));
    let (wants_version, wants_help) = (has(["--version", "-V"]), has(["--help", "-h"]));
    if arguments.is_empty() {
        return Err(Error::usage(format!("a command is needed.\n\n{}", HELP.trim_end())));
    }
    match arguments.remove(0).as_str() {
        _ if wants_version => stdio::print(concat!("signoff ", env!("CARGO_PKG_VERSION"))),
        "status" => return status::run(arguments).await,
        "review-pr" => pr::cli(arguments).await?,
        command @ ("install" | "uninstall" | "doctor") => install::cli(command, arguments).await?,
        command if wants_help || command == "help" => stdio::print(HELP.trim_end()),
        command @ ("review" | "annotate" | "plan") => reviews::run(command, arguments, &*viewer).await?,
        // Not for people: the plugin starts this for `review.runtime: "cli"`.
        "serve" => runtime::serve_for_parent(viewer).await?,
        other => {
            let closest = nearest(other, COMMANDS).unwrap_or_default();
            return Err(Error::usage(format!(
                "`{other}` is not a command. Did you mean `{closest}`? See `signoff --help`."
            )));
        }
    }
    Ok(0)
}
