//! The token that a user or a workflow has given us.

use super::host_of;
use crate::sys::env::Environment;
use crate::sys::process::Command;
use crate::sys::time;

const GH_TIMEOUT_MS: u64 = 10_000;

pub const HOW_TO_GIVE_A_TOKEN: &str = "Set GH_TOKEN or GITHUB_TOKEN, or run `gh auth login`.";

pub async fn given_token(api_url: &str, environment: &Environment) -> Option<String> {
    if let Some(token) = environment.var("GH_TOKEN").or_else(|| environment.var("GITHUB_TOKEN")) {
        return Some(token.trim().into());
    }
    let host = host_of(api_url);
    let gh = Command::new("gh").inheriting(environment).args([
        "auth",
        "token",
        "--hostname",
        host.strip_prefix("api.").unwrap_or(host),
    ]);
    let output = time::timeout(GH_TIMEOUT_MS, gh.output(None, 1 << 16)).await?.ok()?;
    Some(output.stdout.text().trim().to_owned()).filter(|token| output.exit.succeeded() && !token.is_empty())
}
