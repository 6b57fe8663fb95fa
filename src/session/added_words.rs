//! What the check adds to a user's prompt, and the handoff must not take for the user's own words.

/// Follows the user's task.
pub const REQUIREMENT: &str =
    "When you stop, this check is run for you. Work on files is finished only once it exits with 0:";
/// Opens a prompt that holds nothing of the user's.
pub const RELAY: &str = "Pass this message from the completion check on to me, and do nothing else:";

/// Whether the prompt only passes on a message, and asks for no work.
pub fn is_relayed(prompt: &str) -> bool {
    prompt.starts_with(RELAY)
}

pub fn users_words(prompt: &str) -> &str {
    if is_relayed(prompt) { "" } else { prompt.rfind(REQUIREMENT).map_or(prompt, |at| prompt[..at].trim_end()) }
}
