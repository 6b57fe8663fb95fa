//! Notices a pass that was had by weakening the check: tests deleted or skipped, or its own script edited.

mod scripts;
mod test_inventory;

use std::collections::{BTreeMap, VecDeque};

use crate::Result;
use crate::model::{Baseline, Script, TestInventory};
use crate::sys::{fs, pace, path};
use crate::util::text::decode;
use crate::vcs::Snapshot;
use crate::vcs::changes::{Change, TreeEntry};
use crate::vcs::objects::Object;

const MAX_FILE_BYTES: usize = 512 << 10;
const MAX_TOTAL_BYTES: usize = 32 << 20;
const MAX_TEST_FILES: usize = 500;
/// How far to look for tests where there is no git to name the files that changed.
const MAX_WALKED: usize = 3000;
const NOT_WALKED: [&str; 7] = ["node_modules", "target", "vendor", "dist", "build", "venv", "__pycache__"];
const MAX_WARNINGS: usize = 8;

/// What to compare with once the check passes.
pub async fn baseline(script: &Script, directory: &str, snapshot: Option<&Snapshot>) -> Baseline {
    let tree = match snapshot {
        Some(snapshot) => snapshot.tree().await.ok(),
        None => None,
    };
    let tests = if tree.is_some() { BTreeMap::new() } else { on_disk(directory, &walk(directory).await).await };
    let mut scripts = BTreeMap::new();
    for name in scripts::named_in(&script.command) {
        scripts.extend(script_digest(directory, &name).await.map(|digest| (name, digest)));
    }
    Baseline { script: script.digest(), tree, tests, scripts }
}

/// Why the pass may have been cheap.
pub async fn warnings(baseline: &Baseline, directory: &str, snapshot: Option<&Snapshot>) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, digest) in &baseline.scripts {
        if script_digest(directory, name).await.as_ref() != Some(digest) {
            warnings.push(format!("{name}, which the check runs, was edited"));
        }
    }
    match lost_tests(baseline, directory, snapshot).await {
        Ok(losses) => warnings.extend(losses),
        Err(error) => warnings.push(format!("the tests could not be compared with those that failed: {error}")),
    }
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.drain(MAX_WARNINGS - 1..).count();
        warnings.push(format!("and {more} more like these"));
    }
    warnings
}

async fn lost_tests(baseline: &Baseline, directory: &str, snapshot: Option<&Snapshot>) -> Result<Vec<String>> {
    let (snapshot, then) = match (snapshot, &baseline.tree) {
        (Some(snapshot), Some(then)) => (snapshot, then),
        (_, None) => {
            let mut paths = walk(directory).await;
            paths.retain(|path| !baseline.tests.contains_key(path));
            let now = on_disk(directory, baseline.tests.keys().chain(&paths)).await;
            return Ok(test_inventory::losses(&baseline.tests, &now));
        }
        (None, Some(_)) => return Err(crate::Error::new("git could not read the working tree")),
    };

    let mut changes = snapshot.changes_by_path(then, &snapshot.tree().await?).await?;
    changes.retain(|change| test_inventory::may_hold_tests(&change.path().to_string()));
    changes.truncate(MAX_TEST_FILES);
    let entries: Vec<&TreeEntry> = changes.iter().flat_map(Change::entries).collect();
    let current: Vec<&TreeEntry> = changes.iter().filter_map(|change| change.new.as_ref()).collect();
    let objects = snapshot.contents(&entries, &current, MAX_FILE_BYTES, MAX_TOTAL_BYTES).await?;
    let inventory = |entry: &Option<TreeEntry>| {
        let TreeEntry { path, object, .. } = entry.as_ref()?;
        let text = if let Some(Object::Content(bytes)) = objects.get(object) { decode(&bytes.to_vec()) } else { None };
        Some((path.to_string(), test_inventory::take(&text.unwrap_or_default())))
    };

    let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
    for change in &changes {
        before.extend(inventory(&change.old));
        after.extend(inventory(&change.new));
        pace::yield_if_due().await;
    }
    before.extend(baseline.tests.clone());
    after.extend(on_disk(snapshot.root(), baseline.tests.keys()).await);
    Ok(test_inventory::losses(&before, &after))
}

async fn script_digest(directory: &str, name: &str) -> Option<String> {
    let text = fs::read_text(&path::resolve(directory, name), MAX_FILE_BYTES).await.ok()??;
    Some(scripts::digest(name, &text))
}

/// A file that is missing is left out.
async fn on_disk(root: &str, paths: impl IntoIterator<Item = &String>) -> BTreeMap<String, TestInventory> {
    let mut files = BTreeMap::new();
    for name in paths.into_iter().filter(|path| test_inventory::may_hold_tests(path)).take(MAX_TEST_FILES) {
        match fs::read_text(&path::join(&[root, name]), MAX_FILE_BYTES).await {
            Ok(None) => {}
            text => drop(files.insert(name.clone(), test_inventory::take(&text.ok().flatten().unwrap_or_default()))),
        }
    }
    files
}

/// The files under `directory`, nearest first.
async fn walk(directory: &str) -> Vec<String> {
    let (mut files, mut folders, mut walked) = (Vec::new(), VecDeque::from([String::new()]), 0);
    while let Some(folder) = folders.pop_front() {
        let names = fs::list(&path::join(&[directory, &folder])).await.unwrap_or_default();
        for name in names.iter().filter(|name| !name.starts_with('.') && !NOT_WALKED.contains(&name.as_str())) {
            walked += 1;
            if walked > MAX_WALKED {
                return files;
            }
            match fs::link_metadata(&path::join(&[directory, &folder, name])).await.map(|found| found.kind) {
                Ok(fs::FileKind::Directory) => folders.push_back(format!("{folder}{name}/")),
                Ok(fs::FileKind::File) => files.push(format!("{folder}{name}")),
                _ => {}
            }
        }
    }
    files
}
