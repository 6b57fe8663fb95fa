//! The check feature's entry point.

use std::rc::Rc;

use crate::host::Plugin;
use crate::services::Services;

pub fn start(_services: &Rc<Services>) -> Option<Rc<dyn Plugin>> {
    None
}
