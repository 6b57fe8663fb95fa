//! The repository's rules for reviewers. They come from the base commit, so a change cannot set its own.

use std::collections::BTreeSet;

use crate::Result;
use crate::pr::pin::Pinned;
use crate::util::text;

const NAMES: [&str; 2] = ["REVIEW.md", "AGENTS.md"];
const LONGEST_FILE: usize = 12_000;
const TOTAL_BYTES: usize = 24_000;

/// The rule files at the top and above each changed file, as text for a prompt; the outer ones first.
/// What does not fit is named in `notes`.
pub async fn read(pinned: &Pinned, notes: &mut Vec<String>) -> Result<String> {
    let parents = pinned.files.iter().flat_map(|file| file.path.match_indices('/').map(|(at, _)| &file.path[..=at]));
    let folders: BTreeSet<_> = parents.chain([""]).map(|folder| (folder.matches('/').count(), folder)).collect();
    let folders = folders.into_iter().filter(|(_, folder)| !folder.contains(['\n', '\r']));
    let paths: Vec<String> = folders.flat_map(|(_, folder)| NAMES.map(|name| format!("{folder}{name}"))).collect();

    let git = pinned.git();
    // `AGENTS.md` is often a link to another file.
    let files = git.files_at(&pinned.base, &paths).await?;

    let (mut rules, mut seen, mut cut) = (String::new(), BTreeSet::new(), Vec::new());
    for (path, id) in files.iter().filter(|(_, id)| seen.insert(id)) {
        let mut is_whole = false;
        if rules.len() < TOTAL_BYTES {
            let content = git.blob(id).await?.slice(0..LONGEST_FILE * 4).text();
            let shown = text::shorten(content.trim(), LONGEST_FILE);
            is_whole = shown == content.trim();
            rules += &format!("{path}:\n{}\n", text::fenced("", &shown));
        }
        cut.extend((!is_whole).then(|| text::code_span(path)));
    }
    if !cut.is_empty() {
        notes.push(format!("The rules are too long, so the agents did not get all of {}.", cut.join(", ")));
    }
    Ok(rules)
}
