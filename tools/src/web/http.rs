//! What requests for pages and for searches share.

use std::error::Error;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::address::PrivateName;
use super::response::MAX_BODY_BYTES;
use super::{Access, Outcome, WebError};

/// The name that robots.txt files can address.
pub(super) const ROBOT_NAME: &str = "Spillover";

/// A client that goes exactly where it is sent. A proxy or a followed redirect would get round the
/// address check, and could carry a search key to another host.
pub(super) fn client(access: &Access) -> Result<ClientBuilder, WebError> {
    Ok(Client::builder()
        .user_agent(format!("{ROBOT_NAME}/{}", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(redirect::Policy::none())
        .timeout(access.timeout()?))
}

/// Keeps the starts of requests apart.
#[derive(Default)]
pub(super) struct Pace(Mutex<Option<Instant>>);

impl Pace {
    pub async fn wait(&self, delay: Duration) {
        let mut last = self.0.lock().await;
        if let Some(last) = *last {
            tokio::time::sleep_until(last + delay).await;
        }
        *last = Some(Instant::now());
    }
}

pub(super) async fn read_body(mut reply: reqwest::Response) -> Result<Vec<u8>, Outcome> {
    if reply
        .content_length()
        .is_some_and(|length| length > MAX_BODY_BYTES as u64)
    {
        return Err(Outcome::TooLarge);
    }
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(classify)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(Outcome::TooLarge);
        }
    }
    Ok(body)
}

pub(super) fn classify(error: reqwest::Error) -> Outcome {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    match error.is_timeout() {
        true => Outcome::Timeout,
        false if causes.any(|cause| cause.is::<PrivateName>()) => Outcome::RefusedAddress,
        false => Outcome::Unreachable,
    }
}
