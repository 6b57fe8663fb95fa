//! The Markdown commands that run the `signoff` program, for hosts where a plugin cannot add commands.

use super::config::{ConfigScope, MAX_BYTES};
use super::receipt::Receipt;
use crate::Result;
use crate::host::program::on_path;
use crate::options::Options;
use crate::sys::{fs, path, shim, stdio};
use crate::util::text;

/// The files in which OpenCode looks for the command `name`. We write the first.
pub fn files(scope: &ConfigScope, name: &str) -> [String; 2] {
    ["commands", "command"].map(|folder| path::join(&[&scope.directory, folder, &format!("{name}.md")]))
}

pub async fn packaged(name: &str) -> Result<String> {
    let file = path::join(&[&shim::package_directory(), "commands", &format!("{name}.md")]);
    Ok(fs::read(&file, MAX_BYTES).await?.text())
}

/// `None` for anything but a plain file that can be read.
async fn digest(file: &str) -> Option<String> {
    fs::link_metadata(file).await.ok().filter(|found| found.kind == fs::FileKind::File)?;
    Some(text::digest(fs::read(file, MAX_BYTES).await.ok()?.to_vec()))
}

fn names(options: &Options) -> impl Iterator<Item = &'static str> {
    options.enabled_commands().into_iter().filter(|command| command.has_stub).map(|command| command.name)
}

pub async fn write(scope: &ConfigScope, options: &Options, receipt: &mut Receipt) -> Result<()> {
    'stubs: for name in names(options) {
        let (stub, files) = (packaged(name).await?, files(scope, name));
        for file in &files {
            let found = digest(file).await;
            if found == Some(text::digest(&stub)) {
                continue 'stubs;
            }
            let is_an_older_stub = found.is_some() && found.as_ref() == receipt.stubs.get(file);
            if !is_an_older_stub && fs::link_metadata(file).await.is_ok() {
                stdio::print(&format!("Kept your own {file}"));
                continue 'stubs;
            }
        }
        let [file, _] = files;
        receipt.create_directory(&path::parent(&file)).await?;
        receipt.stubs.insert(file.clone(), text::digest(&stub));
        receipt.save(scope).await?;
        fs::replace(&file, stub.as_str(), 0o644).await?;
        stdio::print(&format!("Wrote {file}"));
    }
    if on_path("signoff").await.is_none() {
        let package = shim::package_directory();
        stdio::report(&format!(
            "The stubs run `signoff`, which is not on your PATH. Add it: npm install --global \"{package}\""
        ));
    }
    Ok(())
}

/// Returns whether any was removed. With no receipt, as in a teammate's clone, ours are those that equal the package's.
pub async fn remove(scope: &ConfigScope, receipt: Option<&Receipt>) -> Result<bool> {
    let mut has_removed = false;
    for name in names(&Options::default()) {
        let [file, _] = files(scope, name);
        let written = match receipt {
            Some(receipt) => receipt.stubs.get(&file).cloned(),
            None => Some(text::digest(packaged(name).await?)),
        };
        let (Some(written), Some(found)) = (written, digest(&file).await) else { continue };
        if written == found {
            fs::remove(&file).await?;
            stdio::print(&format!("Removed {file}"));
            has_removed = true;
        } else if receipt.is_some() {
            stdio::print(&format!("Kept {file}, which you have changed"));
        }
    }
    Ok(has_removed)
}
