//! Keeps handoffs out of `git status` through `info/exclude`, which changes no tracked file. It runs no git.

use crate::sys::{fs, path};
use crate::{Result, vcs};

const MAX_BYTES: usize = 4 << 20;

/// Excludes the real path `directory`, or else only the `files` in it, from the repository that it lies in.
pub async fn ensure(directory: &str, is_dedicated: bool, files: &[String]) -> Result<()> {
    let Some((root, common)) = find_repository(directory).await else { return Ok(()) };
    let relative = path::inside(&root, directory).unwrap_or_default();
    let file = path::join(&[&common, "info", "exclude"]);
    let existing = fs::read_text(&file, MAX_BYTES).await?.unwrap_or_default();
    let addition = addition(&existing, &relative, is_dedicated, files);
    if addition.is_empty() {
        return Ok(());
    }
    fs::create_directory(&path::parent(&file)).await?;
    fs::append(&file, &addition).await
}

/// The top of the working tree, and the git directory that all linked worktrees share.
async fn find_repository(directory: &str) -> Option<(String, String)> {
    let mut existing = directory.to_owned();
    while fs::metadata(&existing).await.is_err() && path::parent(&existing) != existing {
        existing = path::parent(&existing);
    }
    let root = vcs::find_root(&existing).await?;
    let common = vcs::common_directory(&root).await?;
    Some((root, common))
}

/// What `existing` lacks.
fn addition(existing: &str, directory: &str, is_dedicated: bool, files: &[String]) -> String {
    let escaped = |c: char| match c {
        '\\' | '*' | '?' | '[' => format!("\\{c}"),
        c if c.is_control() => "?".into(),
        c => c.into(),
    };
    let base: String = directory.chars().map(escaped).collect();
    let has =
        |pattern: &str| existing.lines().any(|line| line.trim_end().trim_matches('/') == pattern.trim_matches('/'));
    let patterns: Vec<String> = match (base.is_empty(), is_dedicated) {
        (false, _) if has(&base) => Vec::new(),
        (false, true) => vec![format!("/{base}/")],
        (false, false) => files.iter().map(|file| format!("/{base}/{file}")).collect(),
        (true, _) => files.iter().map(|file| format!("/{file}")).collect(),
    };
    let lines: String = patterns.iter().filter(|pattern| !has(pattern)).map(|pattern| format!("{pattern}\n")).collect();
    if lines.is_empty() || existing.is_empty() || existing.ends_with('\n') { lines } else { format!("\n{lines}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_is_added_once_on_a_line_of_its_own() {
        assert_eq!(addition("*.log", "docs/handoff", true, &[]), "\n/docs/handoff/\n");
        assert_eq!(addition("", "app/[id]/handoff", true, &[]), "/app/\\[id]/handoff/\n");
        for existing in ["/docs/handoff/\n", "a\r\ndocs/handoff\r\n"] {
            assert_eq!(addition(existing, "docs/handoff", true, &[]), "");
        }
    }

    #[test]
    fn a_directory_with_other_work_in_it_is_not_hidden() {
        let files = ["LATEST.md".to_owned()];
        assert_eq!(addition("", "src", false, &files), "/src/LATEST.md\n");
        assert_eq!(addition("/src/LATEST.md\n", "src", false, &files), "");
        assert_eq!(addition("", "", true, &files), "/LATEST.md\n");
    }
}
