//! A web that holds still, and the tools with which an agent browses it.
//!
//! A run opens one [`Web`]. It is either frozen, which is an [`Archive`] with its own search, or
//! live, in which case it records itself so that a repeated request gets the first answer. Each
//! trial gets its own [tools](Web::tools) over it, and each call leaves a [`WebEvent`].
//!
//! A step's time is the latency that was first recorded for its requests, and zero for an archive
//! that recorded none. Time spent on this machine is never counted: it would depend on which arm
//! came first and on what else was running.

mod access;
mod address;
mod archive;
#[cfg_attr(not(all(feature = "chrome", unix)), path = "chrome/absent.rs")]
mod chrome;
mod contents;
mod event;
mod fetch;
mod html;
mod http;
mod import;
mod index;
mod join;
mod live;
mod reader;
mod record;
mod response;
mod search;
mod session;
mod settings;
mod store;
mod tools;
mod trip;
mod view;
mod warc;

use std::path::Path;
use std::sync::Arc;

use spillover_tables::InputError;
use url::Url;

pub use access::{Access, Provider};
pub use address::{parse_url, site};
pub use archive::Archive;
pub use contents::Contents;
pub use event::{Action, Outcome, WebEvent};
pub use join::join_recordings;
pub use record::{Crawl, Recorder};
pub use response::Hit;
pub use settings::{Browser, Origin, Settings};

use crate::ToolError;
use chrome::{Chrome, Tab};
use fetch::Fetcher;
use live::Live;
use reader::Document;
use response::Content;
use store::Store;
use trip::{Mode, Trip};

/// Everything that the web tools say to a model, as TOML.
pub const TEMPLATES: &str = include_str!("templates.toml");
/// The name of a live run's recording in its folder.
pub const RECORDING_FILE: &str = "web.db";

/// Why a web cannot be opened or used. A page that does not load is an [`Outcome`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WebError {
    /// An archive cannot be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A setting is wrong, or a key or Chromium is missing. The message gives the fix.
    #[error("{0}")]
    Setup(String),
    /// The disk, the browser or the search provider failed.
    #[error("{0}")]
    Failed(String),
}

impl WebError {
    fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Failed(format!("cannot write {}: {cause}", path.display()))
    }
}

impl From<rusqlite::Error> for WebError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(format!("the web's database failed: {error}"))
    }
}

impl From<WebError> for ToolError {
    fn from(error: WebError) -> Self {
        match error {
            WebError::Setup(_) => Self::lasting(error),
            _ => Self::new(error),
        }
    }
}

/// What came of running a page's scripts.
#[cfg_attr(not(all(feature = "chrome", unix)), expect(dead_code))]
enum Rendered {
    Html(String),
    /// A script left for another page.
    Redirect(Url),
    Failed(Outcome),
}

/// A run's web. Clones share it, and Chromium ends when the last clone or the process does.
#[derive(Clone)]
pub struct Web {
    fetcher: Arc<Fetcher>,
    chrome: Option<Arc<Chrome>>,
    keeps_results: bool,
}

impl Web {
    /// Indexes the archive, or opens the recording in `run_dir`, and starts Chromium if it is
    /// wanted. Paths in `settings` are relative to `base_dir`.
    pub async fn open(
        settings: &Settings,
        base_dir: &Path,
        run_dir: &Path,
    ) -> Result<Self, WebError> {
        settings.check(base_dir)?;
        let fetcher = match &settings.web {
            Origin::Builtin => Fetcher::Frozen(blocking(Archive::builtin).await??),
            Origin::Coast => Fetcher::Frozen(blocking(Archive::coast).await??),
            Origin::Archive(path) => {
                let path = base_dir.join(path);
                Fetcher::Frozen(blocking(move || Archive::open(&path)).await??)
            }
            Origin::Live => {
                let path = run_dir.join(RECORDING_FILE);
                std::fs::create_dir_all(run_dir)
                    .map_err(|error| WebError::cannot_write(run_dir, error))?;
                let store =
                    Store::create(&path).map_err(|error| WebError::cannot_write(&path, error))?;
                Fetcher::Live(Box::new(Live::new(
                    store,
                    settings.search_api()?,
                    &settings.access,
                )?))
            }
        };
        Self::over(fetcher, settings, base_dir).await
    }

    async fn over(
        fetcher: Fetcher,
        settings: &Settings,
        base_dir: &Path,
    ) -> Result<Self, WebError> {
        let chrome = match settings.browser {
            Browser::Http => None,
            Browser::Chrome => Some(Arc::new(Chrome::start(&settings.access, base_dir).await?)),
        };
        Ok(Self {
            fetcher: Arc::new(fetcher),
            chrome,
            keeps_results: settings.keep_results.unwrap_or(true),
        })
    }

    /// Loads a page, through redirects by HTTP, by `<meta>` and by script.
    async fn load(
        &self,
        address: &str,
        tab: &mut Option<Tab>,
        mode: Mode,
    ) -> Result<(Trip, Result<(Url, Document), Outcome>), WebError> {
        let mut trip = Trip::default();
        let mut next = parse_url(address);
        let page = loop {
            let answer = match next {
                Ok(url) => trip.follow(url, |url| self.fetcher.get(url, mode)).await?,
                Err(outcome) => Err(outcome),
            };
            let (url, response) = match answer {
                Ok((url, response)) if response.is_success() => (url, Arc::new(response)),
                Ok(_) => break Err(Outcome::HttpError),
                Err(outcome) => break Err(outcome),
            };
            // Chromium gets only what this reader accepts, so both browsers refuse the same pages.
            let (address, served) = (url.clone(), response.clone());
            let document = match blocking(move || reader::read(&served, &address)).await? {
                Ok(Document {
                    refresh: Some(target),
                    ..
                }) => {
                    next = Ok(target);
                    continue;
                }
                Ok(document) => document,
                Err(outcome) => break Err(outcome),
            };
            let Some(chrome) = self
                .chrome
                .as_ref()
                .filter(|_| response.content() == Content::Html)
            else {
                break Ok((url, document));
            };
            next = match chrome
                .render(tab, &url, &response.text(), &self.fetcher, mode)
                .await?
            {
                Rendered::Redirect(target) => Ok(target),
                Rendered::Failed(outcome) => Err(outcome),
                Rendered::Html(html) => {
                    let read = move || reader::read_html(&html, &url, true).map(|page| (url, page));
                    break blocking(read).await?;
                }
            };
        };
        Ok((trip, page))
    }
}

/// Does `work` off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, WebError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(WebError::failed)
}
