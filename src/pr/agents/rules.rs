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

    // `AGENTS.md` is often a link to another file. Git follows one only within the commit.
    let request: String = paths.iter().map(|path| format!("{}:{path}\n", pinned.base)).collect();
    let git = pinned.git();
    let arguments = ["cat-file", "--batch-check=%(objecttype) %(objectname)", "--follow-symlinks"];
    let answer = git.run(&arguments, Some(&request)).await?.text();
    let (mut rules, mut seen, mut cut) = (String::new(), BTreeSet::new(), Vec::new());
    for (path, id) in blobs(&paths, &answer).into_iter().filter(|(_, id)| seen.insert(*id)) {
        let mut is_whole = false;
        if rules.len() < TOTAL_BYTES {
            let content = git.run(&["cat-file", "blob", id], None).await?.slice(0..LONGEST_FILE * 4).text();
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

/// The paths that are files, with their ids.
fn blobs<'a>(paths: &'a [String], answer: &'a str) -> Vec<(&'a str, &'a str)> {
    let (mut found, mut rest) = (Vec::new(), answer);
    for path in paths {
        let Some((line, after)) = rest.split_once('\n') else { break };
        rest = after;
        match line.split_once(' ') {
            Some(("blob", id)) => found.push((path.as_str(), id)),
            // A link that leads nowhere, or out, is followed by a name of this length.
            Some(("symlink" | "dangling" | "loop" | "notdir", size)) => {
                rest = size.parse().ok().and_then(|size: usize| rest.get(size + 1..)).unwrap_or_default();
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_link_out_of_the_commit_gives_no_rule() {
        let paths = ["a", "b", "c"].map(String::from);
        assert_eq!(super::blobs(&paths, "abc:a missing\nsymlink 9\n/x\nblob 1\nblob 2\n"), [("c", "2")]);
    }
}
