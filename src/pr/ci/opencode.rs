//! An OpenCode of our own for one review: an empty directory, a fresh home, this plugin alone, and no GitHub token.

use std::cell::RefCell;
use std::pin::pin;

use futures::future::{Either, select};
use serde_json::{Value, json};

use super::job::{self, JobMessage};
use super::log;
use crate::host::program::{self, OpenCode, ServerApi};
use crate::pr::agents::ReviewJob;
use crate::pr::arguments::Flags;
use crate::pr::finding::Reviewed;
use crate::sys::process::Command;
use crate::sys::stream::Reader;
use crate::sys::{env, fs, path, random, shim, time};
use crate::util::text;
use crate::{Error, Result};

const OLDEST: [u32; 3] = [2, 0, 15];
const START_TIMEOUT_MS: u64 = 120_000;
const MAX_CONFIG: usize = 1 << 20;

/// Variables that hold a GitHub token or could bring other configuration in. Providers' keys are inherited.
const WITHHELD: [&str; 8] = ["GH_", "GITHUB_", "ACTIONS_", "INPUT_", "GIT_", "OPENCODE_", "SIGNOFF_", "PLANNOTATOR_"];
const INHERITED: [&str; 3] = ["OPENCODE_API_KEY", "OPENCODE_DISABLE_", "OPENCODE_MODELS_"];

/// The file of the `opencode` on the PATH, if it is one that can run a review.
pub async fn find() -> Result<String> {
    const HINT: &str = "Install OpenCode 2 with `npm install -g @opencode/cli`.";
    let found = OpenCode::find().await?.ok_or_else(|| Error::new("`opencode` is not on the PATH.").with_hint(HINT))?;
    if !found.release.is_before(OLDEST) {
        return Ok(found.file);
    }
    let ([major, minor, patch], version) = (OLDEST, found.release.version);
    Err(Error::new(format!(
        "This OpenCode (`{version}`) is not supported: {major}.{minor}.{patch} or later is needed."
    ))
    .with_hint(HINT))
}

/// The configuration to start with. Of what the user gives, only the providers are taken.
pub async fn configuration(flags: &Flags) -> Result<Value> {
    let given = match &flags.provider_config {
        Some(json) if json.starts_with('{') => Some(json.clone()),
        Some(file) => {
            let missing = || Error::usage("--provider-config is neither a JSON object nor a file.");
            Some(fs::read_text(file, MAX_CONFIG).await?.ok_or_else(missing)?)
        }
        None => None,
    };
    let options = json!({ "aliases": false, "review": false, "plan": false, "check": false, "handoff": false });
    let mut configuration = providers(given.as_deref().unwrap_or("{}"))?;
    configuration["plugins"] = json!([{ "package": shim::package_directory(), "options": options }]);
    configuration["update"] = "disable".into();
    configuration["share"] = "disabled".into();
    Ok(configuration)
}

/// From a whole configuration, OpenCode 1's included, or from just its providers by name.
fn providers(text: &str) -> Result<Value> {
    let parsed = jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default());
    let given = parsed.map_err(|error| Error::usage(format!("The provider configuration is not JSON: {error}")))?;
    match ["providers", "provider"].into_iter().find(|key| given[key].is_object()) {
        Some(key) => Ok(json!({ key: given[key] })),
        None if given.as_object().is_some_and(|named| named.values().all(Value::is_object)) => {
            Ok(json!({ "providers": given }))
        }
        None => Err(Error::usage(r#"The provider configuration must look like {"providers": {"NAME": {…}}}."#)),
    }
}

fn is_withheld(name: &str) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.to_uppercase().starts_with(prefix));
    starts(&WITHHELD) && !starts(&INHERITED)
}

fn serve(file: &str, home: &str, password: &str, repository: &str) -> Command {
    let under_home = |name| path::join(&[home, name]);
    let withheld = env::names().into_iter().filter(|name| is_withheld(name));
    withheld
        .fold(program::serve_command(file, password), |command, name| command.without_env(&name))
        .directory(&under_home("empty"))
        .env("HOME", home)
        .env("USERPROFILE", home)
        .env("TMPDIR", home)
        .env("PWD", &under_home("empty"))
        .env("XDG_CONFIG_HOME", &under_home("config"))
        .env("XDG_DATA_HOME", &under_home("data"))
        .env("XDG_STATE_HOME", &under_home("state"))
        .env("XDG_CACHE_HOME", &under_home("cache"))
        .env("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
        .env("OPENCODE_DISABLE_CLAUDE_CODE", "1")
        .env(job::DIRECTORY_VARIABLE, home)
        // In a container job the workspace is another user's, and the setting that allows it was in the old home.
        .env("GIT_CONFIG_COUNT", "1")
        .env("GIT_CONFIG_KEY_0", "safe.directory")
        .env("GIT_CONFIG_VALUE_0", repository)
}

/// Has the agents do `job`. The server and its home are gone when this returns, or is dropped.
pub async fn run(program: &str, configuration: &Value, job: &ReviewJob) -> Result<Reviewed> {
    let home = path::join(&[&env::temp_directory(), &format!("signoff-pr-{}", text::hex(&random::bytes(8)))]);
    let _removed = fs::RemovedOnDrop::new(&home);
    fs::create_private_directory(&path::join(&[&home, "empty"])).await?;
    let file = path::join(&[&home, "config", "opencode", "opencode.json"]);
    fs::write_private(&file, configuration.to_string().as_str()).await?;
    job::write_job(&home, job).await?;

    let password = random::token(24);
    let mut child = serve(program, &home, &password, &job.pinned.repository).spawn()?;
    let stderr_tail = RefCell::new(String::new());
    let result = {
        let (stdout, stderr) = (&mut child.stdout, &mut child.stderr);
        match select(pin!(follow(stdout, &password)), pin!(keep_tail(stderr, &stderr_tail))).await {
            Either::Left((result, _)) => result,
            Either::Right(((), following)) => following.await,
        }
    };
    child.handle.signal("SIGKILL");
    // It would otherwise still be writing to the home while that is removed.
    let _ = child.wait().await;
    match result {
        Ok(()) => job::read_result(&home).await,
        Err(error) if stderr_tail.borrow().trim().is_empty() => Err(error),
        Err(error) => Err(Error::new(format!("{error}\nOpenCode said: {}", stderr_tail.borrow().trim()))),
    }
}

/// Reads all, so that the server never blocks on a full pipe.
async fn keep_tail(stream: &mut Reader, kept: &RefCell<String>) {
    const KEPT_BYTES: usize = 1500;
    while let Ok(Some(piece)) = stream.next().await {
        let mut kept = kept.borrow_mut();
        *kept += &piece.text();
        let cut = kept.ceil_char_boundary(kept.len().saturating_sub(KEPT_BYTES));
        kept.drain(..cut);
    }
}

/// Starts the job once the server listens, and shows its progress until it ends.
async fn follow(stdout: &mut Reader, password: &str) -> Result<()> {
    let mut unread = Vec::new();
    let mut next_line = async || loop {
        if let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
            return Ok::<_, Error>(String::from_utf8_lossy(&unread.drain(..=end).collect::<Vec<u8>>()).into_owned());
        }
        let piece =
            stdout.next().await?.ok_or_else(|| Error::new("OpenCode ended before the review had an outcome."))?;
        unread.extend(piece.to_vec());
    };
    let start = async {
        loop {
            if let Some(api) = ServerApi::announced(&next_line().await?, password) {
                return start_job(&api).await;
            }
        }
    };
    time::timeout(START_TIMEOUT_MS, start)
        .await
        .unwrap_or_else(|| Err(Error::new("OpenCode did not start in time.")))?;
    loop {
        match JobMessage::read(&next_line().await?) {
            Some(JobMessage::Progress(text)) => log::line(&text),
            Some(JobMessage::Failed(cause)) => return Err(Error::new(cause)),
            Some(JobMessage::Finished) => return Ok(()),
            None => {}
        }
    }
}

async fn start_job(api: &ServerApi) -> Result<()> {
    let post = async |route: &str, body: Value| {
        let answer =
            api.request(&format!("/api{route}"), ("content-type", "application/json"), Some(&body.to_string())).await;
        answer.map_err(|error| error.context("This OpenCode is not supported, or could not load signoff"))
    };
    let session = post("/session", json!({ "title": "Pull request review" })).await?;
    let id = session["data"]["id"]
        .as_str()
        .ok_or_else(|| Error::new("This OpenCode is not supported: it made no session."))?;
    post(&format!("/session/{id}/command"), json!({ "name": "review-pr", "text": "" })).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_providers_are_taken_from_a_configuration() {
        let expected = Ok(json!({ "providers": { "own": { "package": "p" } } }));
        assert_eq!(providers(r#"{"plugins": ["x"], /* c */ "providers": {"own": {"package": "p"},}}"#), expected);
        assert_eq!(providers(r#"{"own": {"package": "p"}}"#), expected);
        assert!(providers(r#"{"plugins": ["x"]}"#).is_err() && providers("{").is_err());
    }

    #[test]
    fn tokens_and_configuration_are_withheld_and_provider_keys_are_not() {
        let withheld = ["GH_TOKEN", "GITHUB_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "OPENCODE_CONFIG_CONTENT"];
        assert!(withheld.into_iter().all(is_withheld));
        assert!(!["ANTHROPIC_API_KEY", "OPENCODE_API_KEY", "PATH", "GITLAB_TOKEN"].into_iter().any(is_withheld));
    }
}
