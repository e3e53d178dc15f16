//! The server: a thread for each client, and nothing that a request can change.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use oxhttp::Server;
use oxhttp::model::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS};
use oxhttp::model::uri::Authority;
use oxhttp::model::{Body, Method, Request, Response, StatusCode};

use super::hosts::Hosts;
use super::metrics;
use super::site::Site;
use crate::{Error, Result};

/// A client that sends or takes nothing for this long is dropped. Past so many, the next ones wait.
const PATIENCE: Duration = Duration::from_secs(90);
const MOST_CLIENTS: usize = 128;

const TEXT: &str = "text/plain; charset=utf-8";
const JSON: &str = "application/json";

/// Starts to serve, and gives the address with its port filled in.
pub fn listen(address: SocketAddr, hosts: Hosts, site: Arc<Site>) -> Result<SocketAddr> {
    let failed = |cause| {
        Error::new(format!("cannot listen on {address}: {cause}"))
            .with_hint("see --port and --listen")
    };
    // The server cannot say which port it was given, so a free one is found first.
    let address =
        TcpListener::bind(address).and_then(|trial| trial.local_addr()).map_err(failed)?;
    let server = Server::new(move |request| respond(request, &hosts, &site)).bind(address);
    let server = server.with_global_timeout(PATIENCE).with_max_concurrent_connections(MOST_CLIENTS);
    server.spawn().map(|_| address).map_err(failed)
}

/// A request names its host in a header, and may do so in its first line too.
fn is_for(hosts: &Hosts, request: &Request<Body>) -> bool {
    let header = request.headers().get(HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok());
    let is_allowed = |named: Option<&Authority>| named.is_some_and(|it| hosts.allow(it.host()));
    is_allowed(header.as_ref()) && is_allowed(request.uri().authority())
}

fn respond(request: &Request<Body>, hosts: &Hosts, site: &Site) -> Response<Body> {
    let (status, kind, text) = match request.uri().path() {
        _ if !is_for(hosts, request) => (
            StatusCode::FORBIDDEN,
            TEXT,
            "This host name is not allowed: see --allow-host.\n".into(),
        ),
        _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
            (StatusCode::METHOD_NOT_ALLOWED, TEXT, "This server is read-only.\n".into())
        }
        "/" => (StatusCode::OK, "text/html; charset=utf-8", site.page()),
        "/page.json" => (StatusCode::OK, JSON, site.document().to_string()),
        "/status.json" => (StatusCode::OK, JSON, site.status()),
        "/report.json" => match site.latest().line.clone() {
            Some(line) => (StatusCode::OK, JSON, line),
            None => (StatusCode::SERVICE_UNAVAILABLE, TEXT, "No row has come yet.\n".into()),
        },
        "/metrics" => {
            (StatusCode::OK, metrics::KIND, metrics::text(site.plan.model(), &site.latest()))
        }
        _ => (StatusCode::NOT_FOUND, TEXT, "Try /, /report.json or /metrics.\n".into()),
    };
    let body = if request.method() == Method::HEAD { Body::empty() } else { text.into() };
    let response = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, kind)
        .header(ALLOW, "GET, HEAD")
        .header(CACHE_CONTROL, "no-store")
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff");
    response.body(body).expect("the headers are fixed")
}
