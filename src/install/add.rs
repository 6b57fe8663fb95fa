//! `signoff install`.

use serde_json::Value;

use super::config::{Config, ConfigScope, PACKAGE, V1_KEY, V2_KEY};
use super::jsonc::Document;
use super::receipt::{self, BlankConfig, Receipt};
use super::{read_all, stubs};
use crate::Result;
use crate::host::program::OpenCode;
use crate::options::Options;
use crate::sys::{env, fs, path, shim, stdio};
use crate::util::text;

/// OpenCode 1 would add this line itself.
const NEW_FILE: &str = "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}\n";

pub async fn install(scope: &ConfigScope, wants_stubs: bool) -> Result<()> {
    let configs = read_all(scope).await?;
    let release = match OpenCode::find().await {
        Ok(Some(host)) => Some(host.release),
        other => {
            let why = other.err().map_or("There is no `opencode` on your PATH".into(), |error| error.to_string());
            stdio::report(&format!("{why}. Installing for OpenCode 2."));
            None
        }
    };
    let is_v1 = release.as_ref().is_some_and(|release| release.is_v1);
    let mut receipt = Receipt::load(scope).await?.unwrap_or_default();
    let package = persistent_package(scope).await?;

    let options = match repoint(scope, &configs, &package, is_v1, &mut receipt).await? {
        Some(options) => options,
        None => add(scope, &configs, &package, if is_v1 { V1_KEY } else { V2_KEY }, &mut receipt)
            .await
            .map(|()| Value::Null)?,
    };
    if wants_stubs || release.is_some_and(|release| release.needs_stubs()) {
        stubs::write(scope, &Options::read(&options), &mut receipt).await?;
    }
    stdio::report("Restart OpenCode and type /signoff-review. If that does not work, run `signoff doctor`.");
    Ok(())
}

/// If the host already reads an entry of ours, returns its options. A path to another copy is pointed at this one.
async fn repoint(
    scope: &ConfigScope,
    configs: &[Config],
    package: &str,
    is_v1: bool,
    receipt: &mut Receipt,
) -> Result<Option<Value>> {
    for config in configs {
        let entries = config.plugin_entries(receipt.package.as_deref()).await;
        let Some(existing) = entries.into_iter().find(|existing| existing.is_read_by(is_v1)) else { continue };
        let is_stale = match &existing.directory {
            Some(directory) => fs::real_path(directory).await != fs::real_path(package).await,
            None => false,
        };
        if is_stale {
            let entry = entry(scope, &config.file, package);
            let text = config.document.replace_string(existing.key, existing.index, &existing.package, &entry)?.text();
            if let Some(blank) =
                receipt.blank.as_mut().filter(|blank| blank.digest == text::digest(config.document.text()))
            {
                blank.digest = text::digest(&text);
            }
            Config::write(&config.file, &text).await?;
            stdio::print(&format!("Changed {} to {entry} in {}", existing.package, config.file));
            receipt.package = Some(entry);
            receipt.save(scope).await?;
        } else {
            stdio::print(&format!("Already in {}: {}", config.file, existing.package));
        }
        return Ok(Some(existing.options().clone()));
    }
    Ok(None)
}

async fn add(scope: &ConfigScope, configs: &[Config], package: &str, key: &str, receipt: &mut Receipt) -> Result<()> {
    // OpenCode 1 does not merge the lists of opencode.json and opencode.jsonc: a second one would hide the first.
    let existing = configs.iter().find(|config| config.document.has(key)).or(configs.first());
    let (file, document) = match existing {
        Some(config) => (config.file.clone(), config.document.clone()),
        None => (path::join(&[&scope.root, "opencode.json"]), Document::parse(NEW_FILE)?),
    };
    let entry = entry(scope, &file, package);
    let text = document.push(key, &entry).map_err(|error| super::unusable(error.context(&file)))?.text();

    receipt.package = Some(entry.clone());
    receipt.keys.extend((!document.has(key)).then(|| key.into()));
    if existing.is_none() || document.is_blank() {
        receipt.blank = Some(BlankConfig { before: existing.map(|_| document.text()), digest: text::digest(&text) });
    }
    receipt.create_directory(&scope.root).await?;
    // First, so that an install that is cut short can still be undone.
    receipt.save(scope).await?;
    let by_hand = |error: crate::Error| {
        error.with_hint(format!("Add {} to its `{key}` list yourself.", Value::from(entry.as_str())))
    };
    Config::write(&file, &text).await.map_err(by_hand)?;
    stdio::print(&format!("Added {entry} to `{key}` in {file}"));
    Ok(())
}

/// A package inside the project is named relative to the file, which then works in every clone.
fn entry(scope: &ConfigScope, file: &str, package: &str) -> String {
    let up = if path::parent(file) == scope.root { "." } else { ".." };
    path::inside(&scope.root, package)
        .filter(|_| scope.is_project)
        .map_or_else(|| package.into(), |inside| format!("{up}/{inside}"))
}

/// Where a package that was run from a cache is kept.
pub fn copy_directory(scope: &ConfigScope) -> String {
    let data = env::var("XDG_DATA_HOME").unwrap_or_else(|| path::join(&[&env::home_directory(), ".local", "share"]));
    receipt::scope_path(&path::join(&[&data, PACKAGE]), scope)
}

/// This package's directory, or a copy if `npx`, `bunx` or `dlx` may delete it.
async fn persistent_package(scope: &ConfigScope) -> Result<String> {
    let package = path::resolve(&shim::package_directory(), ".");
    if !package.split(['/', '\\']).any(|part| part == "_npx" || part == "dlx" || part.starts_with("bunx-")) {
        // pnpm's real path changes with each version; the link in the project does not.
        let link = path::join(&[&scope.root, "node_modules", PACKAGE]);
        return Ok(if fs::real_path(&link).await.as_ref() == Ok(&package) { link } else { package });
    }
    let copy = copy_directory(scope);
    fs::copy_tree(&package, &copy).await?;
    Ok(copy)
}
