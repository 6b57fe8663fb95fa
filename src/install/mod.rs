//! `signoff install`, `uninstall` and `doctor`.

mod add;
mod config;
mod doctor;
mod jsonc;
mod receipt;
mod remove;
#[cfg(test)]
mod schema;
mod stubs;

use lexopt::Arg::{Long, Short};

use self::config::{Config, ConfigScope};
use crate::sys::stdio;
use crate::{Error, Result};

const INSTALL_HELP: &str = "\
Usage: signoff install [--project] [--stubs]

Adds the plugin to your opencode.json or opencode.jsonc, under the key that the
`opencode` on your PATH reads. The rest of the file stays as it is.

  --project  Use this project's configuration instead of yours
  --stubs    Also write the Markdown commands that run `signoff` from the agent's
             shell. A host that needs them gets them anyway.";

const UNINSTALL_HELP: &str = "\
Usage: signoff uninstall [--project]

Undoes `signoff install`. Stubs that you have changed, saved comments and
handoffs are kept.

  --project  Use this project's configuration instead of yours";

const DOCTOR_HELP: &str = "\
Usage: signoff doctor

Starts a private OpenCode in the current directory, and reports on it, the
plugin, its commands and options, git and the browser. Each problem comes with
its fix, and makes the exit code 1.";

/// `command` is one of those three, and `arguments` what follows it.
pub async fn cli(command: &str, arguments: Vec<String>) -> Result<()> {
    let help = match command {
        "install" => INSTALL_HELP,
        "uninstall" => UNINSTALL_HELP,
        _ => DOCTOR_HELP,
    };
    let misused = |error: lexopt::Error| Error::usage(format!("{error}\n{}", help.lines().next().unwrap_or_default()));
    let (mut parser, mut is_project, mut wants_stubs) = (lexopt::Parser::from_args(arguments), false, false);
    while let Some(argument) = parser.next().map_err(misused)? {
        match argument {
            Long("help") | Short('h') => {
                stdio::print(help);
                return Ok(());
            }
            Long("project") if command != "doctor" => is_project = true,
            Long("stubs") if command == "install" => wants_stubs = true,
            other => return Err(misused(other.unexpected())),
        }
    }
    let scope = if is_project { ConfigScope::project().await } else { ConfigScope::user() };
    match command {
        "install" => add::install(&scope, wants_stubs).await,
        "uninstall" => remove::uninstall(&scope).await,
        _ => doctor::run().await,
    }
}

async fn read_all(scope: &ConfigScope) -> Result<Vec<Config>> {
    scope.read().await.into_iter().collect::<Result<_>>().map_err(unusable)
}

fn unusable(error: Error) -> Error {
    error.with_hint("Nothing was changed: mend the file and run this again.")
}
