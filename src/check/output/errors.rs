//! Tells the lines that report a failure from the rest, for any tool.

use super::clean::clean;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The way that compilers and test runners announce one.
    Error,
    /// A word that may as well be in a test's name.
    Hint,
}

#[rustfmt::skip]
static ERRORS: Words = Words::new(&[
    "error:", "error[", "error TS", " error  ", "Error:", "Error [", "ERROR", "ERR!", "FAIL", "Failure:", "failed:",
    "panicked", "panic:", "Traceback", "Exception:", "Exception in", "not ok", "fatal:", "FATAL", "Segmentation",
    "AssertionError", "✗", "✖", "✘", "✕", "●",
]);
static HINTS: Words = Words::new(&["error", "Error", "fail", "Fail", "Exception", "assert", "Assert"]);
const SUCCESS_STARTS: [&str; 7] = ["✓", "✔", "ok ", "PASS", "--- PASS", "=== RUN", "Compiling "];
const SUCCESS_ENDS: [&str; 3] = [" ok", "PASSED", "fail 0"];

/// A search for several words at once that is cheap enough for every byte of a gigabyte.
struct Words {
    words: &'static [&'static str],
    /// For each of the first three positions and each byte, a bit for every word that has that byte there.
    starts: [[u32; 256]; 3],
}

impl Words {
    const fn new(words: &'static [&'static str]) -> Self {
        let (mut starts, mut at) = ([[0; 256]; 3], 0);
        while at < words.len() * 3 {
            starts[at % 3][words[at / 3].as_bytes()[at % 3] as usize] |= 1 << (at / 3);
            at += 1;
        }
        Self { words, starts }
    }

    /// Where the first one begins.
    fn find(&self, bytes: &[u8]) -> Option<usize> {
        let [first, second, third] = &self.starts;
        // The words that the last byte could have begun, and that the last two could have.
        let (mut one, mut two, mut at) = (0, 0, 0);
        while at < bytes.len() {
            let byte = bytes[at] as usize;
            if two & third[byte] != 0 && self.words.iter().any(|word| bytes[at - 2..].starts_with(word.as_bytes())) {
                return Some(at - 2);
            }
            (one, two, at) = (first[byte], one & second[byte], at + 1);
        }
        None
    }
}

/// What a clean line shows, and where.
pub fn sign(line: &str) -> Option<(Sign, usize)> {
    let found = |words: &Words, sign| words.find(line.as_bytes()).map(|at| (sign, at));
    let sign = found(&ERRORS, Sign::Error).or_else(|| found(&HINTS, Sign::Hint))?;
    let text = line.trim();
    let succeeded = SUCCESS_STARTS.iter().any(|start| text.starts_with(start))
        || SUCCESS_ENDS.iter().any(|end| text.ends_with(end));
    (!succeeded).then_some(sign)
}

/// Whether a block of raw output has a line with [`Sign::Error`].
pub fn any_in(block: &[u8]) -> bool {
    // Colour codes may stand between a word and its colon.
    let suspect = ERRORS.find(block).is_some() || block.contains(&0x1b) && HINTS.find(block).is_some();
    suspect && clean(&String::from_utf8_lossy(block)).lines().any(|line| matches!(sign(line), Some((Sign::Error, _))))
}
