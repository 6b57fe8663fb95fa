//! Markdown code blocks as people type them into a prompt: also on one line, in the middle of a line, or never closed.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block<'a> {
    /// Where it is in the text, fences included.
    pub span: Range<usize>,
    /// What follows the opening fence on its line. For a block on one line, that is all of it.
    pub info: &'a str,
    pub body: &'a str,
}

/// Every block of `text`, in order.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some((start, fence)) = opening(text, at) {
        let block = read(text, start, fence);
        at = block.span.end;
        found.push(block);
    }
    found
}

pub fn with_unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The lines of `text` with their offsets, without their ends.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        Some((start, line.trim_end_matches(['\r', '\n'])))
    })
}

fn opening(text: &str, from: usize) -> Option<(usize, &str)> {
    let bytes = text.as_bytes();
    let begins_line = |at: usize| text[..at].trim_end_matches([' ', '\t']).bytes().last().is_none_or(|b| b == b'\n');
    let start = (from..bytes.len())
        .find(|&at| bytes[at..].starts_with(b"```") || bytes[at..].starts_with(b"~~~") && begins_line(at))?;
    let length = bytes[start..].iter().take_while(|&&byte| byte == bytes[start]).count();
    Some((start, &text[start..start + length]))
}

fn read<'a>(text: &'a str, start: usize, fence: &str) -> Block<'a> {
    let mark = char::from(fence.as_bytes()[0]);
    let after_marks = |at: usize| text.len() - text[at..].trim_start_matches(mark).len();
    let info_start = start + fence.len();
    let info_end = text[info_start..]
        .match_indices(['\n', mark])
        .map(|(at, _)| info_start + at)
        .find(|&at| text[at..].starts_with('\n') || text[at..].starts_with(fence))
        .unwrap_or(text.len());
    let info = text[info_start..info_end].trim();
    if !text[info_end..].starts_with('\n') {
        return Block { span: start..after_marks(info_end), info, body: "" };
    }
    let rest = &text[info_end..];
    // A fence that is followed by a word opens a block in the block, as in a quoted README.
    let closing = lines(rest).find_map(|(at, line)| {
        let marks = line.trim_start();
        let closes = marks.starts_with(fence) && !marks.trim_start_matches(mark).starts_with(char::is_alphanumeric);
        closes.then_some(at + line.len() - marks.len())
    });
    match closing.or_else(|| rest.rfind(fence).map(|at| rest[..at].trim_end_matches(mark).len())) {
        Some(length) => Block { span: start..after_marks(info_end + length), info, body: &rest[..length] },
        None => Block { span: start..text.len(), info, body: rest },
    }
}
