//! The agents' part of a review: from a pinned diff to validated findings. Nothing here knows GitHub.

mod answers;
mod conversation;
mod crew;
mod flow;
pub mod manifest;
mod packets;
mod prompts;
mod reader;
mod rules;

pub use self::crew::Crew;
pub use self::flow::{Job, Progress, review};
