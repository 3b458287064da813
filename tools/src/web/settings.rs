//! Which web a study uses, and how this machine reaches it.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::WebError;
use super::access::{Access, Provider};

/// What [`Web::open`](super::Web::open) needs.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Where pages come from.
    pub web: Origin,
    /// What reads them.
    pub browser: Browser,
    /// Who answers searches on the live web.
    pub search: Option<Provider>,
    /// Whether search results keep their link numbers while a page is open. Default: true.
    pub keep_results: Option<bool>,
    /// Limits, keys and addresses.
    pub access: Access,
}

/// Where pages come from: "builtin", "builtin:coast", "live", or the path of an archive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "PathBuf", into = "PathBuf")]
#[schemars(with = "String")]
#[non_exhaustive]
pub enum Origin {
    /// The small fictional web inside the binary.
    #[default]
    Builtin,
    /// The part of it that was all of it in version 0.1.0. Search ranks depend on every page.
    Coast,
    /// The real web, recorded as it is used.
    Live,
    /// A WARC file, rows of `url` and `html`, or a live run's recording.
    Archive(PathBuf),
}

impl From<PathBuf> for Origin {
    fn from(path: PathBuf) -> Self {
        match path.to_str() {
            Some("builtin") => Self::Builtin,
            Some("builtin:coast") => Self::Coast,
            Some("live") => Self::Live,
            _ => Self::Archive(path),
        }
    }
}

impl From<Origin> for PathBuf {
    fn from(origin: Origin) -> Self {
        match origin {
            Origin::Builtin => "builtin".into(),
            Origin::Coast => "builtin:coast".into(),
            Origin::Live => "live".into(),
            Origin::Archive(path) => path,
        }
    }
}

/// What turns a response into a page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Browser {
    /// Reads the HTML as it is served. Needs nothing installed.
    #[default]
    Http,
    /// Runs the page's JavaScript in headless Chromium first.
    Chrome,
}

impl Settings {
    /// Finds what would stop a run, short of reading the archive: a missing key or Chromium, or
    /// settings that contradict each other. It starts nothing and writes nothing.
    pub fn check(&self, base_dir: &Path) -> Result<(), WebError> {
        self.access.timeout()?;
        self.access.host_delay()?;
        super::address::AllowedHosts::parse(&self.access.allowed_hosts)?;
        self.search_api()?;
        if self.browser == Browser::Chrome {
            super::chrome::find_program(self.access.chromium.as_deref(), base_dir)?;
        }
        Ok(())
    }

    /// The search API, which the live web needs and no other web may name.
    pub(super) fn search_api(&self) -> Result<Option<super::search::SearchApi>, WebError> {
        match (&self.web, self.search) {
            (Origin::Live, Some(provider)) => {
                super::search::SearchApi::new(provider, &self.access).map(Some)
            }
            (Origin::Live, None) => Err(WebError::Setup(
                "the live web needs a search provider. \
                 Set `search` to \"brave\", \"tavily\" or \"searxng\" in [task]."
                    .into(),
            )),
            (_, Some(_)) => Err(WebError::Setup(
                "`search` is set, but a frozen web searches its own pages. \
                 Remove `search`, or set `web = \"live\"`."
                    .into(),
            )),
            (_, None) => Ok(None),
        }
    }
}
