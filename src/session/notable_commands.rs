//! Which shell commands are worth a line: commits, tests, builds and deploys.

use crate::util::shell;

/// Programs that count whatever their arguments.
#[rustfmt::skip]
const PROGRAMS: &[&str] = &[
    "make", "gmake", "just", "task", "ninja", "cmake", "ctest", "meson", "bazel", "bazelisk", "mvn", "mvnw", "gradle",
    "gradlew", "sbt", "rake", "xcodebuild", "msbuild", "tsc", "webpack", "rollup", "esbuild", "jest", "vitest", "mocha",
    "pytest", "unittest", "tox", "nox", "rspec", "phpunit", "pest", "bats", "eslint", "mypy", "pyright", "rustc", "gcc",
    "g++", "clang", "clang++", "javac", "ansible-playbook", "goreleaser",
];

/// Programs that count with one of these verbs.
#[rustfmt::skip]
const VERBS: &[(&[&str], &[&str])] = &[
    (&["git"], &["commit", "push", "merge", "rebase", "cherry-pick", "revert", "am"]),
    (&["jj", "hg", "svn"], &["commit", "push"]),
    (&["cargo"], &["test", "t", "nextest", "build", "b", "check", "clippy", "bench", "publish"]),
    (&["go"], &["test", "build", "vet"]),
    (&["docker", "podman", "docker-compose"], &["build", "push", "up", "login"]),
    (&["kubectl"], &["apply", "delete", "restart"]),
    (&["helm"], &["install", "upgrade", "rollback", "uninstall"]),
    (&["terraform", "tofu", "pulumi", "cdk"], &["apply", "up", "deploy", "destroy"]),
    (&["gh", "glab"], &["create", "merge"]),
    (&["twine", "gem"], &["upload", "push", "build"]),
    (&["ruff", "biome"], &["check", "ci", "lint"]),
    (&["vercel", "netlify", "fly", "flyctl", "wrangler", "firebase", "serverless", "sam", "gcloud", "kamal"], &["deploy", "publish"]),
    (&["dotnet", "swift", "zig", "mix", "flutter", "dart", "stack", "cabal", "dune", "rails", "vite", "next", "playwright", "wasm-pack", "nix"], &["test", "build", "publish"]),
];

/// Programs that run a project's scripts or another program.
const RUNNERS: &[&str] = &["npm", "pnpm", "yarn", "bun", "deno", "composer", "uv", "poetry", "bundle", "turbo", "nx"];
/// A script counts when a word of its name is one of these: `test:unit`, `scripts/deploy.sh`.
const PURPOSES: &[&str] =
    &["test", "tests", "e2e", "build", "deploy", "publish", "release", "check", "lint", "typecheck"];
/// Options that may come before the verb, and whose next word is their value.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-C", "-c", "-f", "-n", "-u", "-w", "-F", "-R", "--filter", "--prefix", "--cwd", "--dir", "--workspace", "--repo",
    "--namespace", "--context", "--file", "--git-dir", "--work-tree",
];
/// Words between a program and its verb: `docker compose up`, `gh pr create`.
const GROUPS: &[&str] = &["compose", "buildx", "image", "pr", "mr", "release", "rollout", "app", "run", "pages"];

/// The parts of `script` that matter, if any do. The rest is left out, as it may be a password on its way into a pipe.
pub fn significant(script: &str) -> Option<String> {
    let steps = shell::steps(script);
    let counts: Vec<bool> = steps.iter().map(is_significant).collect();
    let last = counts.iter().rposition(|&counts| counts)?;
    let mut shown = String::new();
    for (step, _) in
        steps.iter().zip(counts).take(last + 1).filter(|(step, counts)| *counts || step.text.starts_with("cd "))
    {
        if !shown.is_empty() {
            shown.push_str(step.joint);
        }
        shown.push_str(step.text);
    }
    Some(shown)
}

fn is_significant(step: &shell::SimpleCommand) -> bool {
    let words = step.words();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    !words.iter().any(|word| matches!(*word, "--help" | "--version" | "--dry-run")) && runs_something(&words)
}

fn runs_something(words: &[&str]) -> bool {
    let Some([path, arguments @ ..]) =
        words.iter().position(|word| !shell::is_lead_in(word)).map(|start| &words[start..])
    else {
        return false;
    };
    let program = shell::program_name(path);
    if let Some((_, verbs)) = VERBS.iter().find(|(programs, _)| programs.contains(&program)) {
        return from_verb(arguments, GROUPS).first().is_some_and(|verb| verbs.contains(verb));
    }
    if RUNNERS.contains(&program) {
        let rest = from_verb(arguments, &["run", "run-script", "exec", "x", "dlx", "task"]);
        // `npm run npm run …` ends here, and not in a deep recursion.
        let is_script = |name: &&str| *name == "t" || has_purpose(name);
        return rest.first().is_some_and(|name| is_script(name) || !RUNNERS.contains(name) && runs_something(rest));
    }
    if shell::INTERPRETERS.contains(&program) {
        return match arguments {
            ["-c" | "-lc" | "-ec", script, ..] if program.ends_with("sh") => significant(script).is_some(),
            ["-m", module, ..] => PROGRAMS.contains(module) || has_purpose(module),
            ["-c" | "-e" | "-p" | "-", ..] => false,
            _ => {
                arguments.contains(&"--test") || from_verb(arguments, &[]).first().is_some_and(|file| has_purpose(file))
            }
        };
    }
    // `test -f x` is the shell's own; `./test` is the project's.
    PROGRAMS.contains(&program) || path.contains(['/', '\\']) && !path.starts_with("/usr/") && has_purpose(program)
}

/// The arguments from the first one that is neither an option nor one of `passed`.
fn from_verb<'a>(mut arguments: &'a [&'a str], passed: &[&str]) -> &'a [&'a str] {
    loop {
        arguments = match arguments {
            [option, _, rest @ ..] if WITH_VALUE.contains(option) => rest,
            [word, rest @ ..] if word.starts_with(['-', '+']) || passed.contains(word) => rest,
            _ => return arguments,
        };
    }
}

fn has_purpose(name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| PURPOSES.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_tests_builds_and_deploys_count() {
        let commands = [
            "git commit -am \"a; b && c\"",
            "git -C web -c user.name=x push origin main",
            "npm test",
            "npm run test:unit",
            "pnpm --filter web build",
            "CI=1 timeout 60 npx vitest run 2>&1",
            "cargo +nightly test --lib",
            "uv run pytest -k slow",
            "python3 -m pytest",
            "node --test",
            "./gradlew assemble",
            "bash scripts/deploy.sh prod",
            "./build.sh --dev",
            "bash -c 'cd x && make'",
            "docker compose -f prod.yml up -d",
            "gh pr create --fill",
            "cd web && npm test",
            "make; make install",
        ];
        for command in commands {
            assert_eq!(significant(command).as_deref(), Some(command));
        }
    }

    #[test]
    fn reads_and_echoes_never_count() {
        let commands = [
            "echo make",
            "echo 'a && npm test'",
            "cat Makefile | grep test",
            "git log --grep commit",
            "git status",
            "test -f build",
            "ls build",
            "which make",
            "make --version",
            "npm install jest",
            "npm view test",
            "gh pr view 1",
            "kubectl get deploy",
            "python3 -c 'import test'",
            "ls # then; make",
            "cat > Makefile <<'EOF'\nmake all\nEOF",
            "cd build",
            "",
        ];
        for command in commands {
            assert_eq!(significant(command), None, "{command}");
        }
    }

    #[test]
    fn only_the_parts_that_count_are_shown() {
        for (script, shown) in [
            ("git add -A && git commit -m x && git log -1", "git commit -m x"),
            ("echo hunter2 | docker login --password-stdin", "docker login --password-stdin"),
            ("cat > a <<EOF\ngit push\nEOF\nnpm test | tail -5", "npm test"),
            ("(cd web && npm test) && cd .. && ls", "cd web && npm test"),
            ("git commit -m \"cut off", "git commit -m \"cut off"),
        ] {
            assert_eq!(significant(script).as_deref(), Some(shown));
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_script_panics_and_what_is_shown_names_the_program(script in "(make|é|<<|E|[ \n'\"\\\\#&|;()>-]){0,24}") {
            proptest::prop_assert!(significant(&script).is_none_or(|shown| shown.contains("make")));
        }
    }
}
