//! Our own log, since OpenCode keeps nothing that a plugin prints. The log and one older copy are kept, 1 MB each.
//!
//! Secrets and review addresses are masked, but only those of a known shape: still give it no URL or token.

use std::cell::RefCell;
use std::fmt::Display;

use futures::channel::oneshot;

use super::{backend, env, fs, path, time};
use crate::Result;
use crate::util::concurrent::OnDrop;
use crate::util::secrets;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_QUEUED_BYTES: usize = 256 << 10;
const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// Lines on their way to the file. One task at a time writes them, which keeps them in order.
#[derive(Default)]
struct Queue {
    lines: String,
    /// How many lines after those did not fit.
    lost: u32,
    is_being_written: bool,
    /// Dropped when all is written.
    flushes: Vec<oneshot::Sender<()>>,
}

thread_local! {
    /// Per wasm instance.
    static QUEUE: RefCell<Queue> = RefCell::default();
}

pub fn location() -> String {
    path::join(&[&env::state_directory(), "signoff.log"])
}

/// Records a problem that cost a feature.
pub fn warn(message: impl Display) {
    record(&message.to_string());
}

/// [`warn`] for `front.wasm`, which sees no session's text. Masking would make it a sixth larger, and start-up slower.
pub fn warn_unmasked(message: String) {
    enqueue(line(&message));
}

/// Records why something did or did not happen, if the process has `SIGNOFF_LOG=debug`.
/// Takes the arguments of `format!`, and otherwise does not evaluate them.
#[doc(hidden)]
#[macro_export]
macro_rules! log_debug {
    ($($argument:tt)+) => {
        if $crate::sys::log::is_debugging() {
            $crate::sys::log::record(&format!("debug {}", format_args!($($argument)+)));
        }
    };
}
#[doc(inline)]
pub use log_debug as debug;

pub fn is_debugging() -> bool {
    env::var("SIGNOFF_LOG").is_some_and(|level| level == "debug")
}

/// Resolves once every line so far has been written, or has failed to be.
pub async fn flush() {
    if QUEUE.with_borrow(|queue| queue.is_being_written) {
        let (sender, written) = oneshot::channel();
        QUEUE.with_borrow_mut(|queue| queue.flushes.push(sender));
        let _ = written.await;
    }
}

/// Use [`warn`] or [`debug!`].
#[doc(hidden)]
pub fn record(message: &str) {
    // Masked first: a secret that is cut short or has lost its line breaks may not be recognised.
    enqueue(line(&secrets::mask(&without_review_addresses(message))));
}

fn enqueue(line: String) {
    let has_writer = QUEUE.with_borrow_mut(|queue| {
        if queue.lost == 0 && queue.lines.len() + line.len() <= MAX_QUEUED_BYTES {
            queue.lines.push_str(&line);
        } else {
            queue.lost += 1;
        }
        std::mem::replace(&mut queue.is_being_written, true)
    });

    if !has_writer {
        // Made out here, so that it also runs if the task is dropped before it starts.
        let reset = OnDrop(|| drop(QUEUE.take()));
        backend::spawn(async move {
            let _reset = reset;
            while let Some(lines) = QUEUE.with_borrow_mut(Queue::take_lines) {
                // There is nowhere left to report that the log cannot be written.
                let _ = append(&lines).await;
            }
        });
    }
}

impl Queue {
    fn take_lines(&mut self) -> Option<String> {
        let mut lines = std::mem::take(&mut self.lines);
        let lost = std::mem::take(&mut self.lost);
        if lost > 0 {
            lines.push_str(&line(&format!("Lines came faster than they could be written, and {lost} were lost.")));
        }
        (!lines.is_empty()).then_some(lines)
    }
}

fn line(message: &str) -> String {
    let kept = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let ellipsis = if kept.len() < message.len() { "…" } else { "" };
    format!("{} {}{ellipsis}\n", time::iso(time::now_ms()), kept.replace(char::is_control, " "))
}

/// Whoever has a review's address can decide it.
fn without_review_addresses(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("http://") {
        let address_rest = after_review_address(after);
        kept.push_str(before);
        kept.push_str(if address_rest.is_some() { "[review address]" } else { "http://" });
        rest = address_rest.unwrap_or(after);
    }
    kept + rest
}

/// What follows `127.0.0.1:PORT/r/TOKEN/…`, if `text` starts with that.
fn after_review_address(text: &str) -> Option<&str> {
    let port = text.strip_prefix("127.0.0.1:").or_else(|| text.strip_prefix("localhost:"))?;
    let token = port.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("/r/")?;
    Some(token.trim_start_matches(|c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\'' | '`' | ')' | '>')))
}

async fn append(lines: &str) -> Result<()> {
    let file = location();
    fs::create_private_directory(&path::parent(&file)).await?;
    if fs::metadata(&file).await.is_ok_and(|found| found.size > MAX_FILE_BYTES) {
        fs::rename(&file, &format!("{file}.1")).await?;
    }
    fs::append(&file, lines).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::{log, native};

    /// Without their times.
    async fn written_lines() -> Vec<String> {
        flush().await;
        let text = fs::read_text(&location(), 1 << 20).await.unwrap().unwrap_or_default();
        text.lines().map(|line| line.split_once("Z ").unwrap().1.into()).collect()
    }

    #[test]
    fn lines_arrive_in_order_and_debug_ones_only_on_request() {
        native::run(async {
            let mut evaluated = Vec::new();
            log::debug!("{:?}", evaluated.push("off"));
            assert!(evaluated.is_empty() && written_lines().await.is_empty());

            native::set_var("SIGNOFF_LOG", "debug");
            let mut expected = Vec::new();
            for number in 0..20 {
                warn(number);
                log::debug!("step {number}");
                expected.extend([number.to_string(), format!("debug step {number}")]);
                time::sleep(0).await;
            }
            assert_eq!(written_lines().await, expected);
        });
    }

    #[test]
    fn a_message_is_one_line_without_secrets() {
        warn("one\ntwo ghp_0123456789abcdefghijABCDEFGHIJ012345");
        warn("(http://127.0.0.1:4096/r/a-B_c/api?x=1) http://localhost:1/r/t http://localhost:1/health");
        assert_eq!(
            native::run(written_lines()),
            ["one two [masked]", "([review address]) [review address] http://localhost:1/health"]
        );
    }

    #[test]
    fn a_flood_is_cut_and_counted() {
        (0..40).for_each(|_| warn("é ".repeat(5000)));
        let lines = native::run(written_lines());
        assert!(lines[0].ends_with('…') && lines[0].len() <= MAX_MESSAGE_BYTES + 3);
        assert!(lines.last().unwrap().ends_with(&format!(" {} were lost.", 41 - lines.len())));
    }

    #[test]
    fn a_run_that_ends_before_its_lines_are_written_does_not_block_the_next() {
        native::run(async { warn("first") });
        warn("second");
        assert_eq!(native::run(written_lines()), ["second"]);
    }
}
