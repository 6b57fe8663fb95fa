//! A review's server: it lives from the moment that the page can be opened until a decision is delivered.

mod decide;
mod guard;
mod routes;
mod state;

use std::pin::pin;
use std::rc::Rc;

use futures::channel::oneshot;
use futures::future::{Either, select};

use self::state::ReviewState;
use super::request::{Caller, Extension, Outcome, Request};
use crate::sys::server::Server;
use crate::sys::task::{Task, Tasks};
use crate::sys::{env, random};
use crate::{Error, ErrorKind, Result};

/// Dropping the future closes the review and frees its port. The draft stays on disk.
pub async fn serve(request: Request, caller: Rc<dyn Caller>, extension: Option<Rc<dyn Extension>>) -> Result<Outcome> {
    let mut server = listen(request.port).await?;
    let (port, token) = (server.port, random::token(16));
    let (decided, decision) = oneshot::channel();
    let review = Rc::new(ReviewState::new(request, caller.clone(), extension, decided).await?);
    let _watching = Task::spawn(review.clone().watch());
    let handlers = Tasks::default();
    let close_notice = CloseNotice(review.clone());

    let url = format!("http://127.0.0.1:{port}/r/{token}/");
    let serving = async {
        let accepting = async {
            while let Some(request) = server.accept().await {
                let (review, token) = (review.clone(), token.clone());
                handlers.spawn(async move { routes::handle(&review, request, &token, port).await });
            }
        };
        futures::join!(caller.ready(&url, port), accepting)
    };
    let result = match select(decision, pin!(serving)).await {
        Either::Left((Ok(outcome), _)) => Ok(outcome),
        _ => Err(Error::new("The review's server stopped. Your comments are saved: open the review again.")),
    };
    drop(close_notice);
    result
}

async fn listen(configured: u16) -> Result<Server> {
    let port = match env::setting("PORT") {
        Some(text) => text
            .trim()
            .parse()
            .map_err(|_| Error::new(format!("SIGNOFF_PORT must be a number up to 65535, not `{text}`.")))?,
        None => configured,
    };
    Server::listen(port).await.map_err(|error| match error.is(ErrorKind::AddressInUse) {
        true => Error::new(format!(
            "Port {port} is in use. Finish the review that has it, or set SIGNOFF_PORT or the option review.port to another (0 takes any free one)."
        )),
        false => error.context(format!("The review could not listen on port {port}")),
    })
}

/// Tells open pages that the review has ended, however it ends, before their connections close.
struct CloseNotice(Rc<ReviewState>);

impl Drop for CloseNotice {
    fn drop(&mut self) {
        self.0.tell_pages_it_closed();
    }
}
