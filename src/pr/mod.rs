//! Pull request review.

use std::rc::Rc;

use crate::Result;
use crate::host::{Manifest, Plugin};
use crate::options::Options;
use crate::review::{Desk, Request};
use crate::services::Services;

pub fn manifest(_options: &Options) -> Manifest {
    Manifest::default()
}

pub fn start(_services: &Rc<Services>, _desk: &Rc<Desk>) -> Option<Rc<dyn Plugin>> {
    None
}

/// `signoff review-pr`, given what follows that word.
pub async fn cli(_arguments: Vec<String>) -> Result<()> {
    Err(crate::Error::usage("This version has no `review-pr`."))
}

/// The review of a pull request's diff, for `signoff review URL`.
pub async fn diff_request(_url: &str, _directory: &str) -> Result<Request> {
    Err(crate::Error::usage("This version cannot open a pull request."))
}
