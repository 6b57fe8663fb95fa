//! The agents' only way to read. It asks git for objects of the pinned commits and opens no path, so
//! a link leads nowhere, and the working tree, the rest of the disk and the environment do not exist.

use serde::Deserialize;
use serde_json::Value;

use super::manifest::{GLOB, READ};
use crate::model::{CommitId, ObjectId};
use crate::pr::pin::Pinned;
use crate::util::{secrets, text};
use crate::vcs::objects::Object;
use crate::vcs::{Git, PathContent};
use crate::{Error, Result};

const LARGEST_FILE: usize = 4 << 20;
/// Under the size at which the host would cut an answer and save it to a file.
const ANSWER_BYTES: usize = 40_000;
const ANSWER_LINES: usize = 1500;
const LONGEST_LINE: usize = 1000;

const MAX_ALTERNATIVES: usize = 32;

#[derive(Deserialize)]
struct ReaderInput {
    #[serde(alias = "path")]
    pattern: String,
    commit: Option<String>,
    include: Option<String>,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub async fn run(pinned: &Pinned, tool: &str, input: &Value) -> Result<String> {
    let (input, git) = (ReaderInput::deserialize(input)?, pinned.git());
    let commit = if input.commit.as_deref() == Some("base") { &pinned.merge_base } else { &pinned.head };
    let answer = match tool {
        READ => read(&git, commit, &input).await,
        GLOB => glob(&git, commit, &input.pattern).await,
        _ => grep(&git, commit, &input).await,
    };
    answer.map(|text| secrets::mask(&text))
}

/// Even a committed one is not shown, as in OpenCode's own default.
pub fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_sample = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    (name == ".env" || name.starts_with(".env.")) && !is_sample
}

/// The path in its one spelling; empty for the top.
fn inside(path: &str) -> Result<String> {
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if path.starts_with('/') || parts.contains(&"..") || path.contains('\0') {
        return Err(Error::new("Only the repository's own files can be read. Give a path from its top."));
    }
    Ok(parts.join("/"))
}

async fn read(git: &Git, commit: &CommitId, input: &ReaderInput) -> Result<String> {
    let path = inside(&input.pattern)?;
    if is_env_file(&path) {
        return Err(Error::new(format!("{path} may hold secrets, and is not shown.")));
    }
    let content = match git.content_at(commit, &path).await? {
        Some(PathContent::File(id)) => blob(git, &id).await?,
        Some(PathContent::Folder(names)) => return bounded(names.lines(), "Use a glob."),
        Some(PathContent::Symlink(id)) => {
            return Ok(format!("{path} is a symbolic link to {:?}. Links are not followed.", blob(git, &id).await?));
        }
        Some(PathContent::Submodule) => {
            return Err(Error::new(format!("{path} is a submodule, whose files are not here.")));
        }
        None => return Err(Error::new(format!("There is no {path} in this commit."))),
    };
    let numbered = content.lines().enumerate().skip(input.offset.unwrap_or(1).saturating_sub(1));
    let wanted = numbered.take(input.limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX));
    bounded(wanted.map(|(index, line)| format!("{}: {line}", index + 1)), "Read on with `offset`.")
}

async fn blob(git: &Git, id: &ObjectId) -> Result<String> {
    match git.objects(&[id], LARGEST_FILE, LARGEST_FILE).await?.remove(id) {
        Some(Object::Content(bytes)) => text::decode(&bytes.to_vec()).ok_or_else(|| Error::new("The file is binary.")),
        Some(Object::TooLarge(size)) => Err(Error::new(format!("The file is too large to read ({size} bytes)."))),
        None => Err(Error::new("The file's content is not in this clone.")),
    }
}

async fn glob(git: &Git, commit: &CommitId, pattern: &str) -> Result<String> {
    bounded(git.matching_paths(commit, &globs(pattern)?).await?.lines(), "Use a narrower pattern.")
}

async fn grep(git: &Git, commit: &CommitId, input: &ReaderInput) -> Result<String> {
    let matches = git.grep(commit, &input.pattern, &globs(input.include.as_deref().unwrap_or_default())?).await?;
    let shown = matches.iter().filter_map(|line| {
        let (path, rest) = line.split_once('\0')?;
        (!is_env_file(path)).then(|| format!("{path}:{}", rest.replacen('\0', ": ", 1)))
    });
    bounded(shown, "Use a narrower pattern, or `include`.")
}

/// `pattern` as git's globs.
fn globs(pattern: &str) -> Result<Vec<String>> {
    let pattern = inside(pattern)?;
    // `*.py` is meant for every folder, as it is in other tools.
    let anywhere = if pattern.contains('*') && !pattern.contains('/') { "**/" } else { "" };
    Ok(alternatives(&pattern).into_iter().map(|glob| format!("{anywhere}{glob}")).collect())
}

/// Spells out `{a,b}`, which git's globs lack.
fn alternatives(pattern: &str) -> Vec<String> {
    let (mut expanded, mut rest) = (vec![String::new()], pattern);
    while let Some((before, (choices, after))) = rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?))) {
        let each = expanded.iter().flat_map(|start| choices.split(',').map(move |one| format!("{start}{before}{one}")));
        (expanded, rest) = (each.take(MAX_ALTERNATIVES).collect(), after);
    }
    expanded.into_iter().map(|start| start + rest).collect()
}

fn bounded(lines: impl Iterator<Item = impl AsRef<str>>, advice: &str) -> Result<String> {
    let mut answer = String::new();
    for (index, line) in lines.enumerate() {
        if index == ANSWER_LINES || answer.len() > ANSWER_BYTES {
            return Ok(format!("{answer}(There is more. {advice})"));
        }
        answer += &text::shorten(line.as_ref(), LONGEST_LINE);
        answer.push('\n');
    }
    Ok(if answer.is_empty() { "(Nothing.)".into() } else { answer })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling_and_stays_inside() {
        assert_eq!(inside("./a//.env/.").unwrap(), "a/.env");
        assert!(["/etc/hosts", "a/../../b", ".."].iter().all(|path| inside(path).is_err()));
    }

    #[test]
    fn braces_are_spelled_out_within_a_limit() {
        assert_eq!(alternatives("{a,b}/*.{c,h}{"), ["a/*.c{", "a/*.h{", "b/*.c{", "b/*.h{"]);
        assert_eq!(alternatives(&"{a,b}".repeat(60)).len(), MAX_ALTERNATIVES);
    }

    #[test]
    fn a_long_answer_says_that_it_was_cut() {
        let answer = bounded(std::iter::repeat("x".repeat(5000)), "Go on.").unwrap();
        assert!(answer.len() < 50_000 && answer.ends_with("(There is more. Go on.)"));
    }
}
