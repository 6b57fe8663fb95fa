//! Reviews in the browser: of diffs, documents and plans.

pub mod api;
mod request;

use std::rc::Rc;

pub use self::request::*;
use crate::host::Plugin;
use crate::services::Services;
use crate::{Error, Result};

pub struct Desk {
    _services: Rc<Services>,
    _viewer: Rc<dyn Viewer>,
}

impl Desk {
    pub fn new(_services: Rc<Services>, _viewer: Rc<dyn Viewer>) -> Self {
        Self { _services, _viewer }
    }
}

pub async fn serve(
    _request: Request,
    _caller: Rc<dyn Caller>,
    _extension: Option<Rc<dyn Extension>>,
) -> Result<Outcome> {
    Err(Error::new("Reviews are not built yet."))
}

pub fn start(_services: &Rc<Services>, _desk: &Rc<Desk>) -> Option<Rc<dyn Plugin>> {
    None
}
