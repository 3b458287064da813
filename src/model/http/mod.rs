//! Models behind an HTTP API.
//!
//! [`HttpModel`] does what all APIs share: one request, bounded in time and size, whose key goes
//! nowhere else. Each API's module has an `encode`, which serialises a borrowed history, and a
//! `decode`. [`failure`] sorts error replies by what the run should do about them.

mod anthropic;
mod batch;
mod cache;
mod chat;
mod failure;
mod gemini;
pub(super) mod key;
mod ollama;
mod phrases;
mod responses;
mod schema;
mod thinking;
mod wire;

use std::error::Error;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, StatusCode, redirect};
use url::{Host, Url};

pub(super) use self::batch::{Ended, Found, Line};
pub(super) use self::cache::Caching;
use self::failure::Failure;
pub(super) use self::key::Key;
use super::error::Failed;
use super::provider::{Api, Remote};
use super::{ModelError, Reply, Request};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_REPLY_MIB: usize = 16;

/// What a server said, on a connection or in a line of a batch's results.
#[derive(Clone, Debug)]
pub(super) struct Response {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

pub(super) struct HttpModel {
    pub remote: Remote,
    url: Url,
    client: Client,
    key: Option<Key>,
}

impl HttpModel {
    pub(super) fn new(remote: Remote, key: Option<Key>) -> Result<Self, String> {
        let mut client = Client::builder()
            .user_agent(concat!("spillover/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers(&remote, key.as_ref()))
            // Following one would hand the key, or the prompt, to an address that nobody chose.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(remote.timeout);
        if is_loopback(&remote.base_url) {
            let is_https = remote.base_url.scheme() == "https";
            client = client.no_proxy().tls_built_in_root_certs(is_https);
        }
        let client = client
            .build()
            .map_err(|error| format!("cannot set up HTTP: {}", root_cause(&error)))?;
        Ok(Self {
            url: call_url(&remote),
            remote,
            client,
            key,
        })
    }

    /// Makes one attempt at a reply.
    pub(super) async fn complete(&self, request: &Request<'_>) -> Result<Reply, Failed> {
        let body = encode(&self.remote, request, Caching::Usual)?;
        let post = self.client.post(self.url.clone()).body(body);
        self.read(&self.send(post, LARGEST_REPLY_MIB).await?, request)
    }

    /// The reply in `response`, or what its error means for the run.
    pub(super) fn read(&self, response: &Response, request: &Request<'_>) -> Result<Reply, Failed> {
        let mut reply = match self.decode(response, request) {
            Some(reply) => reply,
            None => self
                .classify(response, &self.url, request)
                .map_err(|error| {
                    let mut failed = Failed::from(error);
                    // An error under status 200 came after the work had begun.
                    failed.may_be_charged |= response.status.is_success();
                    failed
                })?,
        };
        for (index, call) in reply.tool_calls.iter_mut().enumerate() {
            if call.id.is_empty() {
                call.id = request.call_id(index);
            }
        }
        if self.remote.api == Api::Anthropic || self.remote.is_claude_on_openrouter() {
            thinking::bind(&mut reply, request.tools);
        }
        if let Some(key) = &self.key {
            key.mask_reply(&mut reply);
        }
        Ok(reply)
    }

    /// The shortest prompt that this provider caches, if it is known to cache any.
    pub(super) fn cache_min_tokens(&self) -> Option<u64> {
        cache::min_tokens(&self.remote)
    }

    /// `None` if the body holds no reply, as when an error comes with status 200.
    pub(super) fn decode(&self, response: &Response, request: &Request<'_>) -> Option<Reply> {
        if !response.status.is_success() {
            return None;
        }
        // A reply that ends inside a character is still a reply, and has been paid for.
        let body = String::from_utf8_lossy(&response.body);
        match self.remote.api {
            Api::OpenAi => chat::decode(&body),
            Api::Responses => responses::decode(&body, request.sampling.max_tokens),
            Api::Anthropic => anthropic::decode(&body),
            Api::Gemini => gemini::decode(&body, request.tools),
            Api::Ollama => ollama::decode(&body),
        }
    }

    fn classify(
        &self,
        response: &Response,
        url: &Url,
        request: &Request<'_>,
    ) -> Result<Reply, ModelError> {
        let failure = Failure {
            status: response.status,
            headers: &response.headers,
            body: &response.body,
            url,
            key: self.key.as_ref(),
        };
        failure.classify(request)
    }

    async fn send(&self, request: RequestBuilder, largest_mib: usize) -> Result<Response, Failed> {
        let mut response = request.send().await.map_err(|error| self.broken(&error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| self.broken(&error))?
        {
            if (body.len() + chunk.len()).div_ceil(1 << 20) > largest_mib {
                return Err(Failed {
                    error: ModelError::Rejected(format!(
                        "the reply is over the limit of {largest_mib} MiB"
                    )),
                    may_be_charged: true,
                });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    fn broken(&self, error: &reqwest::Error) -> ModelError {
        let server = self.url.origin().ascii_serialization();
        if error.is_connect() {
            ModelError::Unreachable(format!(
                "cannot connect to {server}: {}. Check that the server is up and that `base_url` is right",
                root_cause(error)
            ))
        } else if error.is_timeout() {
            ModelError::transient(format!(
                "timed out after {} s. If the model needs longer, raise `timeout_s`",
                self.remote.timeout.as_secs_f64()
            ))
        } else {
            ModelError::transient(format!(
                "the connection to {server} broke: {}",
                root_cause(error)
            ))
        }
    }
}

/// The request's body, or a refusal of a setting that this API cannot take.
pub(super) fn encode(
    remote: &Remote,
    request: &Request<'_>,
    caching: Caching,
) -> Result<Vec<u8>, ModelError> {
    let caching = caching.for_request(request);
    match remote.api {
        Api::OpenAi => chat::encode(remote, request, caching),
        Api::Responses => responses::encode(remote, request, caching),
        Api::Anthropic => anthropic::encode(remote, request, caching),
        Api::Gemini => gemini::encode(remote, request),
        Api::Ollama => ollama::encode(remote, request),
    }
}

fn call_url(remote: &Remote) -> Url {
    let method = format!(
        "{}:generateContent",
        remote.model.trim_start_matches("models/")
    );
    let path: &[&str] = match remote.api {
        Api::OpenAi => &["chat", "completions"],
        Api::Responses => &["responses"],
        Api::Anthropic => &["messages"],
        Api::Gemini => &["models", &method],
        Api::Ollama => &["api", "chat"],
    };
    url_of(remote, path)
}

fn url_of(remote: &Remote, path: &[&str]) -> Url {
    let mut url = remote.base_url.clone();
    // The SDKs of Anthropic and Google take an address without the version, so both forms are met.
    let has_version = url
        .path()
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .is_some_and(|last| last.starts_with("v1"));
    let version = match remote.api {
        Api::Anthropic if !has_version => Some("v1"),
        Api::Gemini if !has_version => Some("v1beta"),
        _ => None,
    };
    url.path_segments_mut()
        .expect("an HTTP address has a path")
        .pop_if_empty()
        .extend(version)
        .extend(path);
    url
}

fn headers(remote: &Remote, key: Option<&Key>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if remote.api == Api::Anthropic {
        headers.insert(
            "anthropic-version",
            HeaderValue::from_static(anthropic::VERSION),
        );
    }
    // Gemini keeps a flex call in its queue for only as long as it is told that we will wait.
    if remote.api == Api::Gemini && remote.service_tier.is_some() {
        headers.insert("x-server-timeout", remote.timeout.as_secs().max(1).into());
    }
    let Some(key) = key else { return headers };
    // Azure's versioned addresses take a key only as `api-key`. Its `/openai/v1` takes a bearer
    // too, which other servers at that path need.
    let path = remote.base_url.path();
    let (name, scheme) = match remote.api {
        Api::Anthropic => ("x-api-key", ""),
        Api::Gemini => ("x-goog-api-key", ""),
        _ if path.contains("/openai/deployments/") => ("api-key", ""),
        _ => ("authorization", "Bearer "),
    };
    headers.insert(name, key.header(scheme));
    if path.trim_end_matches('/').ends_with("/openai/v1") {
        headers.insert("api-key", key.header(""));
    }
    headers
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
