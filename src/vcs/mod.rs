//! The one place that runs git. Parsers of its output are pure, and live beside this.

pub mod changes;
pub mod objects;
pub mod patch;
pub mod status;

use crate::sys::process::{Command, Output};
use crate::sys::{Bytes, time};
use crate::{Error, ErrorKind, Result};

/// The code of the error for a directory outside any repository.
pub const NOT_A_REPOSITORY: &str = "not_a_repository";
const MAX_OUTPUT: usize = 256 << 20;
const TIMEOUT_MS: u64 = 120_000;

/// These would point git at another repository when we are started from a hook.
const REDIRECTING: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF"];

#[derive(Debug, Clone)]
pub struct Git {
    pub directory: String,
}

impl Git {
    pub fn new(directory: &str) -> Self {
        Self { directory: directory.into() }
    }

    /// Git at the top of the working tree that `directory` is in.
    pub async fn at_root(directory: &str) -> Result<Self> {
        Ok(Self { directory: Self::new(directory).line(&["rev-parse", "--show-toplevel"]).await? })
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let command = Command::new("git")
            // A file monitor is a program named by the repository, and may outlive us.
            .args(["-C", &self.directory, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
            .args(arguments.iter().copied())
            .env("LC_ALL", "C")
            // Otherwise `status` rewrites the index, and can make the user's own git command fail.
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .env("GIT_TERMINAL_PROMPT", "0");
        REDIRECTING.iter().fold(command, |command, name| command.without_env(name))
    }

    /// Runs git, whatever its exit code.
    pub async fn attempt(&self, arguments: &[&str], input: Option<&str>) -> Result<Output> {
        let name = format!("git {}", arguments.first().unwrap_or(&""));
        match time::timeout(TIMEOUT_MS, self.command(arguments).output(input.map(Bytes::from), MAX_OUTPUT)).await {
            None => Err(Error::new(format!("{name} did not finish in {} seconds.", TIMEOUT_MS / 1000))),
            Some(Err(error)) if error.is(ErrorKind::NotFound) => {
                Err(Error::new("git was not found. Install it, and put it on the PATH."))
            }
            Some(output) => output.map_err(|error| error.context(format!("{name} failed"))),
        }
    }

    /// Git's output, or an error with git's own message.
    pub async fn run(&self, arguments: &[&str], input: Option<&str>) -> Result<Bytes> {
        let output = self.attempt(arguments, input).await?;
        if output.exit.succeeded() {
            return Ok(output.stdout);
        }
        let name = arguments.first().unwrap_or(&"");
        if let Some(signal) = output.exit.signal {
            return Err(Error::new(format!("git {name} was ended by {signal}")));
        }
        let error = Error::new(format!("git {name} failed: {}", output.stderr.trim()));
        Err(if output.stderr.contains("not a git repository") {
            error.with_kind(ErrorKind::Unsupported)
        } else {
            error
        })
    }

    /// Output of one line, without its end.
    pub async fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.run(arguments, None).await?.text().trim_end_matches(['\r', '\n']).to_owned())
    }

    /// The id of the commit that `name` stands for, if there is one.
    pub async fn commit(&self, name: &str) -> Result<Option<String>> {
        let output = self
            .attempt(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")], None)
            .await?;
        Ok(output.exit.succeeded().then(|| output.stdout.text().trim().to_owned()))
    }

    /// The branch that work here is most likely to be merged into.
    pub async fn default_base(&self) -> Result<String> {
        for name in ["origin/HEAD", "origin/main", "origin/master", "main", "master"] {
            if self.commit(name).await?.is_some() {
                return self.line(&["rev-parse", "--abbrev-ref", name]).await;
            }
        }
        Err(Error::usage("There is no main or master branch to compare with. Name one with --base REF."))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{jumble, seeded};

    const RECORDS: &[&str] =
        &["\0", " ", "#", "# branch.oid ", "1 ", "2 ", "u ", "? ", "a b c d e ", ":100644 ", "0 ", "R100", "é"];
    const PATCH: &[&str] = &[
        "\n",
        "\r\n",
        "\ndiff --git ",
        "\n--- ",
        "\n+++ ",
        "\nrename to ",
        "\nindex ",
        "a/",
        "b/",
        "/dev/null",
        "\"",
        "\\",
        "\\377",
        "é",
        " ",
        "\n@@ -1,2 +1,2 @@\n",
        "\n@@ -4294967295 +0,0 @@\n",
        "+",
        "-",
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn damaged_listings_give_only_paths_that_are_in_them(output in jumble(RECORDS)) {
            let statuses = status::GitStatus::of(&output).entries.into_iter().map(|entry| entry.path);
            for path in statuses.chain(changes::parse(output.as_bytes()).map(|change| change.path().to_vec())) {
                prop_assert!(output.contains(str::from_utf8(&path).unwrap()));
            }
        }

        #[test]
        fn damaged_patches_give_only_numbered_lines_that_are_in_them(text in jumble(PATCH)) {
            for line in patch::files(&text).flat_map(|file| file.hunks).flat_map(|hunk| hunk.lines) {
                prop_assert!(line.old.or(line.new).is_some() && text.contains(&line.text));
            }
        }
    }
}
