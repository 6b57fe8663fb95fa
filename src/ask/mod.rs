//! Asking the session from the review page.
//!
//! A question goes from `routes` through `hub` and the `bridge` to a `session`. Every runtime uses
//! that one path; they differ only in whether the bridge crosses a process boundary.

mod api;
pub mod bridge;
mod conversation;
pub mod hub;
mod prompt;
pub mod routes;
pub mod session;

use async_trait::async_trait;

use crate::feature::Feature;
use crate::host::ModelRequest;

pub struct QuickAnswers;

#[async_trait(?Send)]
impl Feature for QuickAnswers {
    /// A model that calls a tool in `generate` gives an empty answer.
    async fn request(&self, request: &mut ModelRequest) {
        if request.is_generate && prompt::is_quick(&request.prompt) {
            request.tools.clear();
        }
    }
}
