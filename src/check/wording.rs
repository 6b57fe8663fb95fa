//! What the check says, to the agent and to the user.

use super::directive::Directive;
use super::machine::{NextStep, Stop};
use super::output::Digest;
use super::runner::RunEnding;
use super::source::{Check, CheckSource};
use crate::model::{CheckVerdict, PathList, RepoPath, Script};
use crate::options::CheckOptions;
use crate::session::added_words::{RELAY, REQUIREMENT};
use crate::util::secrets;
use crate::util::text::{self, duration};

/// The most that a failure costs the model.
const PROMPT_BYTES: usize = 8000;
/// Enough for the headings and the notes around the output.
const FRAME_BYTES: usize = 200;

/// How much output fits in a failure's prompt beside the path of its log.
pub fn output_budget(log: &str) -> usize {
    PROMPT_BYTES.saturating_sub(FRAME_BYTES + log.len())
}

pub fn opening_prompt(directive: &Directive, script: &Script, template: Option<&str>) -> String {
    match template {
        Some(template) => template.replace("{{arguments}}", &directive.arguments),
        None => format!("{}\n\n{}", directive.task, requirement(script)),
    }
}

pub fn requirement(script: &Script) -> String {
    let command = text::fenced(script.shell.tag(), &secrets::mask(&script.command));
    format!("{REQUIREMENT}\n{command}")
}

/// A prompt cannot be withdrawn, so one that was only an order to us becomes this.
pub fn relay_prompt(reply: &str) -> String {
    format!("{RELAY}\n\n{}", secrets::mask(reply))
}

pub fn retry_prompt(output: &str, log: Option<&str>) -> String {
    let log = log.map(|log| format!("\n\nThe output was cut. The full log is {log}")).unwrap_or_default();
    format!("you are not yet finished:\n\n{output}{log}")
}

/// Both streams under their headings, and how the command ended where they do not show it.
pub fn output(digest: &Digest, ending: &RunEnding, timeout_seconds: u32) -> String {
    let streams = [("stdout", &digest.stdout), ("stderr", &digest.stderr)];
    let mut parts: Vec<String> =
        streams.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}:\n{text}")).collect();
    match ending {
        RunEnding::Exited(exit) => match (exit.code, &exit.signal) {
            (Some(code), _) => parts.extend(parts.is_empty().then(|| format!("exit code: {code}"))),
            (None, signal) => parts.push(format!("killed by {}", signal.as_deref().unwrap_or("a signal"))),
        },
        _ => parts.push(format!("timed out after {}", text::count(timeout_seconds as usize, "second"))),
    }
    parts.join("\n\n")
}

/// A command on one line.
pub fn brief(command: &str) -> String {
    let lines: Vec<&str> = command.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    text::shorten(&visible(&secrets::mask(&lines.join("; "))), 100)
}

/// Escapes whatever could hide part of a command from the person who is asked to trust it.
fn visible(command: &str) -> String {
    let hides = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    command.chars().map(|c| if hides(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// `attempt 2 of 11, 3.1 s`, with the parts that apply, in brackets.
fn progress(attempt: Option<u32>, options: &CheckOptions, ms: Option<u64>) -> String {
    let attempt = attempt.map(|attempt| format!("attempt {attempt} of {}", u64::from(options.max_retries) + 1));
    let parts: Vec<String> = attempt.into_iter().chain(ms.map(duration)).collect();
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
}

pub fn running(script: &Script, attempt: Option<u32>, options: &CheckOptions, elapsed_ms: Option<u64>) -> String {
    format!("Check running{}: {}", progress(attempt, options, elapsed_ms), brief(&script.command))
}

pub fn stop_reason(decision: NextStep, options: &CheckOptions) -> Option<String> {
    let NextStep::Stop(stop) = decision else { return None };
    Some(match stop {
        Stop::OutOfRetries => format!("out of retries (maxRetries is {})", options.max_retries),
        Stop::Stalled => format!(
            "stalled, with the same failure on the same code {} in a row",
            text::count(options.stall_limit as usize, "time")
        ),
        Stop::AgentAsked => "the agent asked you a question".into(),
        Stop::CannotStart => "the shell could not start".into(),
    })
}

pub fn result(verdict: &CheckVerdict, attempt: Option<u32>, options: &CheckOptions) -> String {
    let word = if verdict.passed { "passed" } else { "failed" };
    let progress = progress(attempt, options, Some(verdict.duration_ms));
    let mut lines = vec![format!("Check {word}{progress}: {}", brief(&verdict.command))];
    lines.extend(verdict.first_error.clone());
    lines.extend(verdict.warnings.iter().map(|warning| format!("Warning: {warning}")));
    if let Some(reason) = &verdict.stopped {
        lines.push(format!("Stopped: {reason}. The check runs again after your next message."));
        lines.extend(verdict.log.iter().map(|log| format!("Log: {log}")));
    }
    lines.join("\n")
}

/// `files` is `None` where the user has been told of the same ones before.
pub fn changed_while_running(files: Option<&PathList>, directory: &RepoPath) -> String {
    let Some(files) = files else {
        return "As before, files changed while it ran, so this is no verdict on the code.".into();
    };
    format!(
        "The code changed while it ran ({}), so this is no verdict on either version. \
         If the check writes these files itself, have git ignore them.",
        crate::session::wording::named(files, directory)
    )
}

/// The whole command, unmasked: the user has to see all that would run.
pub fn untrusted(file: &str, script: &Script) -> String {
    format!("{file} sets a check that is not trusted yet. To let it run: /signoff-check trust\n{}", in_full(script))
}

pub fn in_full(script: &Script) -> String {
    visible(&script.command)
}

pub fn description(check: &Check) -> String {
    let from = match check.source {
        CheckSource::Session => "set in this session",
        CheckSource::Options => "option check.command",
        CheckSource::File { name, is_trusted: true } => name,
        CheckSource::File { name, is_trusted: false } => return untrusted(name, &check.script),
    };
    format!("Check: {} ({from})", brief(&check.script.command))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::added_words::users_words;
    use crate::sys::process::Exit;

    fn prompt(stdout: &str, stderr: &str, ending: RunEnding, log: Option<&str>) -> String {
        let digest = Digest { stdout: stdout.into(), stderr: stderr.into(), ..Digest::default() };
        retry_prompt(&output(&digest, &ending, u32::MAX), log)
    }

    #[test]
    fn a_failure_leaves_out_empty_streams() {
        let exited = || RunEnding::Exited(Exit { code: Some(3), signal: None });
        assert_eq!(prompt("a", "b", exited(), None), "you are not yet finished:\n\nstdout:\na\n\nstderr:\nb");
        assert_eq!(prompt("", "b", exited(), None), "you are not yet finished:\n\nstderr:\nb");
        assert_eq!(prompt("", "", exited(), None), "you are not yet finished:\n\nexit code: 3");
    }

    #[test]
    fn the_users_words_can_be_told_from_ours() {
        let directive = crate::check::directive::from_arguments("Fix it. ```make```").unwrap();
        assert_eq!(users_words(&opening_prompt(&directive, &Script::default(), None)), "Fix it.");
        assert_eq!((users_words(&relay_prompt("off")), users_words("plain")), ("", "plain"));
    }

    #[test]
    fn the_longest_failure_fits() {
        let log = "/long".repeat(100);
        let half = "x".repeat(output_budget(&log) / 2);
        assert!(prompt(&half, &half, RunEnding::TimedOut, Some(&log)).len() <= PROMPT_BYTES);
    }

    #[test]
    fn nothing_can_hide_in_a_command_that_is_up_for_trust() {
        let script = Script { command: "TOKEN=a\u{1b}[2K\u{202e}b\nc".into(), ..Script::default() };
        assert!(untrusted("AGENTS.md", &script).ends_with("TOKEN=a\\u{1b}[2K\\u{202e}b\nc"));
    }
}
