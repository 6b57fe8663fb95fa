//! Plan review.

use std::rc::Rc;

use crate::host::{Plugin, ToolDefinition};
use crate::options::Options;
use crate::review::Desk;
use crate::services::Services;

pub fn tool(_options: &Options) -> Option<ToolDefinition> {
    None
}

pub fn start(_services: &Rc<Services>, _desk: &Rc<Desk>) -> Option<Rc<dyn Plugin>> {
    None
}
