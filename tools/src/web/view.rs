//! A page or result list as an agent sees it: numbered links, a screen at a time.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use indexmap::IndexSet;
use regex::RegexBuilder;
use url::Url;

use super::reader::{Document, one_line};

/// Assumed when a model's context is not known.
const DEFAULT_CONTEXT_TOKENS: usize = 32_768;
const MAX_SOUGHT_CHARS: usize = 200;

/// How much is shown at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sizes {
    pub screen_bytes: usize,
    pub results: usize,
    pub snippet_chars: usize,
}

impl Sizes {
    /// At about four bytes a token, a screen takes a twentieth of the context. Bytes follow
    /// tokens across scripts better than characters do.
    pub fn for_context(tokens: Option<usize>) -> Self {
        let tokens = tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS);
        Self {
            screen_bytes: (tokens / 5).clamp(600, 8000),
            results: (tokens / 1600).clamp(3, super::response::MAX_HITS),
            snippet_chars: (tokens / 64).clamp(80, 240),
        }
    }
}

/// How much of a page a `surfer` with this context is sent. That is half of it at two bytes a
/// token, which is what tables and many scripts come to.
pub(super) fn summary_bytes(context_tokens: Option<usize>) -> usize {
    let tokens = context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS);
    tokens.min(64_000)
}

/// One entry of a browser's history.
#[derive(PartialEq)]
pub(super) struct View {
    /// A result list has none.
    pub url: Option<Url>,
    pub title: String,
    /// Link number n is at n - 1. A page's own links follow any search results that it keeps.
    pub links: Vec<Url>,
    /// How many of `links` are search results.
    results: usize,
    text: String,
    /// The offset in `text` at which each screen begins.
    starts: Vec<usize>,
    screen: usize,
}

impl View {
    /// A page whose links are numbered after `results`, which can still be clicked.
    pub fn page(url: Url, document: Document, results: &[Url], screen_bytes: usize) -> Self {
        let mut links = IndexSet::new();
        let mut text = String::new();
        let mut copied = 0;
        for (end, target) in document.links {
            let (index, _) = links.insert_full(target);
            let number = results.len() + index + 1;
            let _ = write!(text, "{} [link {number}]", &document.text[copied..end]);
            copied = end;
        }
        text.push_str(&document.text[copied..]);
        Self {
            url: Some(url),
            title: document.title,
            links: results.iter().cloned().chain(links).collect(),
            results: results.len(),
            starts: screen_starts(&text, screen_bytes),
            text,
            screen: 0,
        }
    }

    pub fn results(text: String, links: Vec<Url>) -> Self {
        Self {
            url: None,
            title: String::new(),
            results: links.len(),
            links,
            text,
            starts: vec![0],
            screen: 0,
        }
    }

    /// The search results that can be clicked from here.
    pub fn search_results(&self) -> &[Url] {
        &self.links[..self.results]
    }

    /// Differs if the text does, link numbers included.
    pub fn fingerprint(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.text)
    }

    /// The screen that is shown, counted from 1, and how many there are.
    pub fn position(&self) -> (usize, usize) {
        (self.screen + 1, self.starts.len())
    }

    pub fn screen_text(&self) -> &str {
        let end = self
            .starts
            .get(self.screen + 1)
            .copied()
            .unwrap_or(self.text.len());
        self.text[self.starts[self.screen]..end].trim()
    }

    /// At most `bytes` from the top, and whether that leaves something out.
    pub fn beginning(&self, bytes: usize) -> (&str, bool) {
        let end = self.text.floor_char_boundary(bytes);
        (&self.text[..end], end < self.text.len())
    }

    /// Returns false on the last screen.
    pub fn page_down(&mut self) -> bool {
        let moves = self.screen + 1 < self.starts.len();
        self.screen += usize::from(moves);
        moves
    }

    /// Moves to the next screen that holds `sought`, wrapping round, and counts the page's matches.
    /// Case, punctuation and link numbers between the words are ignored.
    pub fn find(&mut self, sought: &str) -> usize {
        let sought = one_line(sought, MAX_SOUGHT_CHARS);
        let words: Vec<_> = super::index::words_of(&sought).collect();
        let phrase = match words.is_empty() {
            true => regex::escape(&sought),
            false => words.join(r"(?: \[link [0-9]+\]|[\s\p{P}\p{S}])+"),
        };
        // The first branch uses up the link numbers, so that they are never a match themselves.
        let pattern = format!(r"\[link [0-9]+\]|({phrase})");
        let Ok(pattern) = RegexBuilder::new(&pattern).case_insensitive(true).build() else {
            return 0;
        };
        let screens: Vec<usize> = pattern
            .captures_iter(&self.text)
            .filter_map(|found| found.get(1).filter(|words| !words.is_empty()))
            .map(|words| self.starts.partition_point(|start| *start <= words.start()) - 1)
            .collect();
        if let Some(next) = screens
            .iter()
            .find(|screen| **screen > self.screen)
            .or(screens.first())
        {
            self.screen = *next;
        }
        screens.len()
    }
}

/// Breaks at the end of a line if that leaves the screen half full, else between words.
fn screen_starts(text: &str, screen_bytes: usize) -> Vec<usize> {
    let mut starts = vec![0];
    let mut start = 0;
    while text.len() - start > screen_bytes {
        let window = &text[start..text.floor_char_boundary(start + screen_bytes)];
        let late = |at: &usize| *at >= window.len() / 2;
        let outside_link_number = |at: &usize| {
            !window[..*at].ends_with("[link") && !text[start + at..].starts_with(" [link")
        };
        let line_end = window.rfind('\n').filter(late);
        let space = || {
            window
                .rmatch_indices(' ')
                .map(|(at, _)| at)
                .find(outside_link_number)
        };
        start += line_end
            .or_else(|| space().filter(late))
            .unwrap_or(window.len());
        starts.push(start);
    }
    starts
}
