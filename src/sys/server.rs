//! An HTTP server on loopback. Dropping it frees the port and ends its connections.

use futures::StreamExt;
use futures::future::{FutureExt, LocalBoxFuture, Shared};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::events::{Events, ignore_errors};
use super::js::{Js, args};
use super::shim::{Owned, builtin};
use super::stream::Reader;
use super::{Bytes, pace};
use crate::{Error, Result};

pub struct Server {
    pub port: u16,
    requests: Events<HttpRequest>,
    _listening: [Owned; 2],
}

impl Server {
    /// Port 0 takes any free one. A port in use is an error with code `EADDRINUSE`.
    pub async fn listen(port: u16) -> Result<Self> {
        pace::yield_if_due().await;
        let server = builtin("node:http").call("createServer", &[])?;
        ignore_errors(&server);
        let requests =
            Events::new(&server, &["request"], |_, [incoming, outgoing]| HttpRequest::new(incoming, outgoing));
        let start = Events::new(&server, &["listening", "error"], |name, [error, _]| match name {
            "listening" => Ok(()),
            _ => Err(error.into_error()),
        });
        let listening = ["closeAllConnections", "close"].map(|method| Owned::new(server.bind(method, &[])));
        server.call("listen", args![port, "127.0.0.1"])?;
        start.first().await?;
        let port = server.call("address", &[])?.get("port").number().unwrap_or_default() as u16;
        Ok(Self { port, requests, _listening: listening })
    }

    pub async fn accept(&mut self) -> Option<HttpRequest> {
        self.requests.next().await
    }
}

/// A request and its response. The response ends when this is dropped.
pub struct HttpRequest {
    pub method: String,
    /// Without the query, and not decoded.
    pub path: String,
    query: String,
    incoming: Js,
    outgoing: Js,
    closed: Shared<LocalBoxFuture<'static, ()>>,
}

impl HttpRequest {
    fn new(incoming: Js, outgoing: Js) -> Self {
        let target = incoming.text("url");
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        ignore_errors(&outgoing);
        let closed = Events::new(&outgoing, &["close"], |_, _| ()).first().boxed_local().shared();
        let method = incoming.text("method");
        Self { method, path: path.into(), query: query.into(), incoming, outgoing, closed }
    }

    /// `name` in lower case.
    pub fn header(&self, name: &str) -> Option<String> {
        self.incoming.get("headers").get(name).string()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        form_urlencoded::parse(self.query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// The body, once. One over `limit` bytes is an error with kind `TooLarge`.
    pub async fn json_body<T: DeserializeOwned>(&self, limit: usize) -> Result<T> {
        let body = Reader::new(self.incoming.clone()).read_to_end(limit).await.map_err(|error| {
            // The rest stays unread, so this connection cannot carry another request.
            self.set_header("connection", "close");
            error.context("The request was refused")
        })?;
        serde_json::from_str(&body.text())
            .map_err(|error| Error::usage(format!("The request is not the JSON expected: {error}")))
    }

    // A failure to write means that the client has gone, which `closed` reports.
    pub fn set_header(&self, name: &str, value: &str) {
        let _ = self.outgoing.call("setHeader", args![name, value]);
    }

    pub fn respond(&self, status: u16, content_type: &str, body: impl Into<Bytes>) {
        let body = body.into();
        let headers = json!({ "content-type": content_type, "content-length": body.len().to_string() });
        let _ = self.outgoing.call("writeHead", args![status, headers]);
        let _ = self.outgoing.call("end", args![&body]);
    }

    pub fn respond_json(&self, status: u16, body: &impl Serialize) {
        self.respond(status, "application/json", serde_json::to_string(body).unwrap_or_default().as_str());
    }

    /// Starts a response of server-sent events.
    pub fn start_events(&self) {
        let _ = self.outgoing.call("writeHead", args![200, json!({ "content-type": "text/event-stream" })]);
        self.keep_alive();
    }

    /// Sends an event with `data` as its JSON.
    pub fn send_event(&self, data: &impl Serialize) {
        let event = format!("data: {}\n\n", serde_json::to_string(data).unwrap_or_default());
        self.write(&event);
    }

    /// Sends a comment, so that a tunnel does not drop a quiet stream.
    pub fn keep_alive(&self) {
        self.write(":\n\n");
    }

    fn write(&self, text: &str) {
        if !self.outgoing.get("writableEnded").is_true() {
            let _ = self.outgoing.call("write", args![text]);
        }
    }

    /// Resolves once the response has been sent in full, or the client has gone.
    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        self.closed.clone()
    }

    /// Ends the response. One that was never started is a 503.
    pub fn end(&self) {
        if self.outgoing.get("writableEnded").is_true() {
            return;
        }
        if !self.outgoing.get("headersSent").is_true() {
            self.outgoing.set("statusCode", 503);
        }
        let _ = self.outgoing.call("end", &[]);
    }
}

impl Drop for HttpRequest {
    fn drop(&mut self) {
        self.end();
    }
}
