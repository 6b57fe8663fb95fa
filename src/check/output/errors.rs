//! Tells the lines that report a failure from the rest, for any tool.

use super::clean::clean;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The way that compilers and test runners announce one.
    Error,
    /// A word that may as well be in a test's name.
    Hint,
}

const ERRORS: [&str; 26] = [
    "error:",
    "error[",
    "error TS",
    " error  ",
    "Error:",
    "Error [",
    "ERROR",
    "ERR!",
    "FAIL",
    "Failure:",
    "failed:",
    "panicked",
    "panic:",
    "Traceback",
    "Exception:",
    "Exception in",
    "not ok",
    "fatal:",
    "FATAL",
    "Segmentation",
    "AssertionError",
    "✗",
    "✖",
    "✘",
    "✕",
    "●",
];
const HINTS: [&str; 7] = ["error", "Error", "fail", "Fail", "Exception", "assert", "Assert"];
const SUCCESS_STARTS: [&str; 7] = ["✓", "✔", "ok ", "PASS", "--- PASS", "=== RUN", "Compiling "];
const SUCCESS_ENDS: [&str; 3] = [" ok", "PASSED", "fail 0"];

/// Whether one of the words above could begin here. Cheap enough for every byte of a gigabyte.
fn could_begin(pair: [u8; 2]) -> bool {
    matches!(
        &pair,
        b"er"
            | b"Er"
            | b"ER"
            | b"FA"
            | b"Fa"
            | b"fa"
            | b"pa"
            | b"Tr"
            | b"Ex"
            | b"no"
            | b"Se"
            | b"As"
            | b"as"
            | b"\xe2\x9c"
            | b"\xe2\x97"
    )
}

/// The first of `words` in `bytes`.
fn find(bytes: &[u8], words: &[&str]) -> Option<usize> {
    let mut at = 0;
    while at + 1 < bytes.len() {
        if could_begin([bytes[at], bytes[at + 1]]) && words.iter().any(|word| begins(bytes, at, word)) {
            return Some(at);
        }
        at += 1;
    }
    None
}

fn begins(bytes: &[u8], at: usize, word: &str) -> bool {
    let indent = usize::from(word.starts_with(' '));
    let word = word.as_bytes();
    word[indent] == bytes[at] && at >= indent && bytes[at - indent..].starts_with(word)
}

/// What a clean line shows, and where.
pub fn sign(line: &str) -> Option<(Sign, usize)> {
    let found = |words: &[&str], sign| find(line.as_bytes(), words).map(|at| (sign, at));
    let sign = found(&ERRORS, Sign::Error).or_else(|| found(&HINTS, Sign::Hint))?;
    let text = line.trim();
    let succeeded = SUCCESS_STARTS.iter().any(|start| text.starts_with(start))
        || SUCCESS_ENDS.iter().any(|end| text.ends_with(end));
    (!succeeded).then_some(sign)
}

/// Whether a block of raw output has a line with [`Sign::Error`].
pub fn any_in(block: &[u8]) -> bool {
    // Colour codes may stand between a word and its colon.
    let suspect = find(block, &ERRORS).is_some() || block.contains(&0x1b) && find(block, &HINTS).is_some();
    suspect && clean(&String::from_utf8_lossy(block)).lines().any(|line| matches!(sign(line), Some((Sign::Error, _))))
}
