//! Keeps a stored fingerprint small when something like `node_modules` is not ignored: a crowded folder becomes one entry.

use std::collections::BTreeMap;
use std::ops::Range;

const MAX_ENTRIES: usize = 1000;
/// The whole working tree, for when the files are spread too evenly for any folder to stand out.
const TOP: &str = "./";
/// Begins a folder's digest, and no file's.
const MARK: &str = "folder:";

/// `files`, with as few folders in place of their content as it takes to stay within [`MAX_ENTRIES`].
pub fn bounded(files: &BTreeMap<String, String>) -> impl Iterator<Item = (String, String)> {
    let mut entries: Vec<&str> = files.keys().map(String::as_str).collect();
    let mut folders = Vec::new();
    while entries.len() > MAX_ENTRIES {
        let folder = crowded(&entries);
        entries.splice(span(folder, &entries), [folder]);
        folders.push(folder);
    }
    entries.into_iter().map(move |entry| match folders.contains(&entry) {
        true => (entry.into(), digest(files.iter().filter(|(file, _)| holds(entry, file)))),
        false => (entry.into(), files[entry].clone()),
    })
}

/// The innermost folder that holds a quarter of the sorted `entries`.
fn crowded<'a>(entries: &[&'a str]) -> &'a str {
    let quarter = entries.len() / 4;
    // A folder's entries are next to each other, so such a folder has one of these.
    let samples = entries.iter().step_by(quarter);
    let parents = samples.flat_map(|entry| entry.match_indices('/').map(|(at, _)| &entry[..=at]));
    let large = parents.map(|folder| (folder, span(folder, entries).len())).filter(|(_, count)| *count >= quarter);
    large.max_by_key(|(folder, count)| (folder.matches('/').count(), *count)).map_or(TOP, |(folder, _)| folder)
}

/// Where the content of `folder` is in the sorted `entries`.
fn span(folder: &str, entries: &[&str]) -> Range<usize> {
    let start = entries.partition_point(|entry| *entry < folder && !holds(folder, entry));
    start..start + entries[start..].partition_point(|entry| holds(folder, entry))
}

pub fn holds(folder: &str, path: &str) -> bool {
    folder == TOP || path.starts_with(folder)
}

pub fn is_folder(digest: &str) -> bool {
    digest.starts_with(MARK)
}

/// Of paths with their digests, in order.
pub fn digest<'a>(files: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    let parts: Vec<&str> = files.flat_map(|(path, digest)| [path.as_str(), digest]).collect();
    format!("{MARK}{}", crate::util::text::digest(parts.join("\0")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bounded(files: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        super::bounded(files).collect()
    }

    fn files(count: usize, name: impl Fn(usize) -> String) -> BTreeMap<String, String> {
        (0..count).map(|number| (name(number), "same".into())).collect()
    }

    #[test]
    fn crowded_folders_become_one_entry_each_and_other_files_stay() {
        let mut all = files(20_000, |number| format!("app/{}/{}/{number}", ["deps", "out"][number % 2], number % 50));
        all.insert("app/main.js".into(), "mine".into());
        let before = bounded(&all);
        assert_eq!(before.keys().collect::<Vec<_>>(), ["app/deps/", "app/main.js", "app/out/"]);
        all.insert("app/out/1/1".into(), "edited".into());
        let after = bounded(&all);
        assert_eq!(before.keys().filter(|path| before[*path] != after[*path]).collect::<Vec<_>>(), ["app/out/"]);
    }

    #[test]
    fn scattered_files_are_kept_up_to_the_limit_and_then_become_one_entry() {
        let scattered = |count| files(count, |number| format!("{number}/file"));
        assert_eq!(bounded(&scattered(MAX_ENTRIES)), scattered(MAX_ENTRIES));
        assert_eq!(bounded(&scattered(MAX_ENTRIES + 1)).keys().collect::<Vec<_>>(), [TOP]);
    }
}
