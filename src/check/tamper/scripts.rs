//! The files that a command runs, as opposed to those that it only looks at.

use crate::util::shell;

/// Paths, from the command's directory, that may be scripts of `command`. Most do not exist.
pub fn named_in(command: &str) -> Vec<String> {
    let (mut paths, mut directory) = (Vec::new(), String::new());
    for words in shell::steps(command).iter().map(shell::SimpleCommand::words) {
        let mut words =
            words.iter().map(String::as_str).filter(|word| !shell::is_lead_in(word) && !matches!(*word, "uv" | "run"));
        let files = match words.next() {
            None => continue,
            Some("cd") => {
                directory = format!("{directory}{}/", words.next().unwrap_or("."));
                continue;
            }
            Some("npm" | "pnpm" | "yarn") => vec!["package.json"],
            Some("make") => vec!["Makefile", "makefile", "GNUmakefile"],
            Some("just") => vec!["justfile", "Justfile"],
            Some("bun" | "deno") => words.next().into_iter().chain(["package.json"]).collect(),
            Some(program) if shell::INTERPRETERS.contains(&shell::program_name(program)) => {
                words.next().into_iter().collect()
            }
            Some(program) => vec![program],
        };
        paths.extend(files.iter().map(|file| match file.starts_with('/') {
            true => file.to_string(),
            false => format!("{directory}{}", file.trim_start_matches("./")),
        }));
    }
    paths
}

/// Stands for the part of a script that decides what runs: a new dependency in `package.json` does not.
pub fn digest(path: &str, text: &str) -> String {
    let manifest = path.ends_with("package.json").then(|| serde_json::from_str::<serde_json::Value>(text).ok());
    crate::util::text::digest(
        manifest.flatten().map_or_else(|| text.to_owned(), |manifest| manifest["scripts"].to_string()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_run_counts_and_what_is_examined_does_not() {
        let command =
            "CI=1 timeout 60 ./check.sh out.txt && bash -e 'my lint.sh' | grep -q ok log\ncd web; npm run test";
        assert_eq!(named_in(command), ["check.sh", "my lint.sh", "grep", "web/package.json"]);
    }

    #[test]
    fn only_the_scripts_of_a_package_count() {
        let of = |json| digest("package.json", json);
        assert_eq!(of(r#"{"scripts":{"test":"a"}}"#), of(r#"{"scripts":{"test":"a"},"dependencies":{}}"#));
        assert_ne!(of(r#"{"scripts":{"test":"a"}}"#), of(r#"{"scripts":{"test":"true"}}"#));
    }
}
