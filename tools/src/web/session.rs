//! One trial's browser: its history, and what each tool does to it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use url::Url;

use super::chrome::Tab;
use super::reader::one_line;
use super::trip::Mode;
use super::view::{Sizes, View, summary_bytes};
use super::{Action, Outcome, Web, WebEvent};
use crate::{Summarizer, Templates, ToolError, ToolEvent, ToolOutput};

/// How much of a model's own query or address is repeated back to it.
const MAX_ECHO_CHARS: usize = 200;

pub(super) struct Session {
    web: Web,
    templates: Arc<Templates>,
    sizes: Sizes,
    history: Vec<View>,
    /// For each page, a fingerprint of what every load of it showed.
    loads: HashMap<Url, Vec<u64>>,
    tab: Option<Tab>,
}

impl Session {
    pub fn new(web: Web, templates: Arc<Templates>, context_tokens: Option<usize>) -> Self {
        let sizes = Sizes::for_context(context_tokens);
        Self {
            web,
            templates,
            sizes,
            history: Vec::new(),
            loads: HashMap::new(),
            tab: None,
        }
    }

    /// Runs a call whose `arguments` fit the action's schema.
    pub async fn call(
        &mut self,
        action: Action,
        arguments: &Value,
        model: &dyn Summarizer,
    ) -> Result<ToolOutput, ToolError> {
        let text = |name: &str| arguments[name].as_str().unwrap_or("");
        let mut event = WebEvent::new(action, Outcome::Ok);
        match action {
            Action::WebSearch => self.search(text("query"), Mode::Normal).await,
            Action::VisitUrl => self.load(action, text("url"), Mode::Normal).await,
            Action::Click => self.click(&arguments["link"]).await,
            Action::PageDown | Action::HistoryBack => self.navigate(event),
            Action::FindInPage => {
                event.query = Some(text("text").to_owned());
                self.navigate(event)
            }
            Action::SummarizePage => {
                event.query = arguments["question"].as_str().map(str::to_owned);
                self.summarize(event, model).await
            }
            Action::Finish => {
                event.answer = Some(text("answer").to_owned());
                Ok(output(
                    self.templates.render("web_finished", ())?,
                    event,
                    0.0,
                ))
            }
        }
    }

    /// Repeats a recorded step from the archive or recording. One that failed changed nothing.
    ///
    /// The step may have been recorded by a version that read pages differently. Their screens may
    /// then break elsewhere, and a search may rank them in another order.
    pub async fn restore(&mut self, recorded: &WebEvent, shown: &str) -> Result<(), ToolError> {
        let is_same = match (recorded.action, &recorded.query, &recorded.requested_url) {
            _ if recorded.outcome != Outcome::Ok => true,
            (Action::SummarizePage | Action::Finish, ..) => true,
            (Action::WebSearch, Some(query), _) => {
                self.restore_search(query, &recorded.results, shown).await?
            }
            (action, _, Some(url)) => {
                let loaded = self.load(action, url, Mode::Replay).await?.event;
                matches!(loaded, ToolEvent::Web(event) if event.loaded_page() == recorded.url.as_ref())
            }
            _ => {
                self.navigate(recorded.clone())?;
                self.history
                    .last()
                    .is_some_and(|view| view.url == recorded.url)
            }
        };
        match is_same {
            true => Ok(()),
            false => Err(ToolError::new(format!(
                "the web no longer gives what a recorded {} call found. \
                 Put back the archive or the web.db with which the run began",
                recorded.action
            ))),
        }
    }

    /// Leaves the list that the agent saw, provided that the web still has its pages.
    async fn restore_search(
        &mut self,
        query: &str,
        results: &[Url],
        shown: &str,
    ) -> Result<bool, ToolError> {
        let before = self.history.len();
        let found = self.search(query, Mode::Replay).await?.event;
        if matches!(found, ToolEvent::Web(event) if event.results == results) {
            return Ok(true);
        }
        for url in results {
            if self
                .web
                .fetcher
                .get(url.clone(), Mode::Replay)
                .await?
                .result
                .is_err()
            {
                return Ok(false);
            }
        }
        self.history.truncate(before);
        let values = json!({"links": results.len()});
        if shown != self.templates.render("web_same_results", values)? {
            self.history
                .push(View::results(shown.to_owned(), results.to_vec()));
        }
        Ok(true)
    }

    async fn search(&mut self, query: &str, mode: Mode) -> Result<ToolOutput, ToolError> {
        let search = self.web.fetcher.search(query, mode).await?;
        let mut event = WebEvent::new(Action::WebSearch, Outcome::Ok);
        event.query = Some(query.to_owned());
        let mut hits = match search.result {
            Ok(hits) if hits.is_empty() => {
                return self.notice(event, Outcome::NoResults, search.seconds);
            }
            Ok(hits) => hits,
            Err(outcome) => return self.notice(event, outcome, search.seconds),
        };
        hits.truncate(self.sizes.results);
        for hit in &mut hits {
            hit.title = one_line(&hit.title, self.sizes.snippet_chars);
            hit.snippet = one_line(&hit.snippet, self.sizes.snippet_chars);
        }
        let values = json!({"query": one_line(query, MAX_ECHO_CHARS), "hits": hits});
        let text = self.templates.render("web_results", values)?;
        event.results = hits.into_iter().map(|hit| hit.url).collect();
        let list = View::results(text, event.results.clone());
        // Small models repeat their last call, and a repeated answer would keep them at it.
        if self.history.last() == Some(&list) {
            let values = json!({"links": list.links.len()});
            let text = self.templates.render("web_same_results", values)?;
            return Ok(output(text, event, search.seconds));
        }
        self.history.push(list);
        self.show(event, 0, search.seconds)
    }

    async fn click(&mut self, number: &Value) -> Result<ToolOutput, ToolError> {
        let event = WebEvent::new(Action::Click, Outcome::Ok);
        let Some(view) = self.history.last() else {
            return self.notice(event, Outcome::NoPage, 0.0);
        };
        // JSON Schema counts 2.0 as an integer.
        let index = number
            .as_f64()
            .and_then(|number| (number as usize).checked_sub(1));
        match index.and_then(|index| view.links.get(index)).cloned() {
            Some(target) => {
                self.load(Action::Click, target.as_str(), Mode::Normal)
                    .await
            }
            None => self.notice(event, Outcome::NoSuchLink, 0.0),
        }
    }

    async fn load(
        &mut self,
        action: Action,
        url: &str,
        mode: Mode,
    ) -> Result<ToolOutput, ToolError> {
        let (trip, page) = self.web.load(url, &mut self.tab, mode).await?;
        let mut event = WebEvent::new(action, Outcome::Ok);
        event.requested_url = Some(url.to_owned());
        event.http_status = trip.http_status;
        match page {
            Ok((url, document)) => {
                let loads = self.loads.entry(url.clone()).or_default();
                // Models go from one result to the next by its number, without going back first.
                let before = self.history.last().filter(|_| self.web.keeps_results);
                let results = before.map_or(&[][..], View::search_results);
                let page = View::page(url, document, results, self.sizes.screen_bytes);
                loads.push(page.fingerprint());
                self.history.push(page);
                self.show(event, 0, trip.seconds)
            }
            Err(outcome) => {
                event.outcome = outcome;
                event.url = trip.url;
                let url = one_line(url, MAX_ECHO_CHARS);
                let values =
                    json!({"url": url, "outcome": outcome, "http_status": trip.http_status});
                Ok(output(
                    self.templates.render("web_failed_load", values)?,
                    event,
                    trip.seconds,
                ))
            }
        }
    }

    /// Goes back, down or to some text: the moves that need nothing from the web.
    fn navigate(&mut self, event: WebEvent) -> Result<ToolOutput, ToolError> {
        let moved = match (event.action, self.history.as_mut_slice(), &event.query) {
            (Action::HistoryBack, [] | [_], _) => Err(Outcome::NoHistory),
            (Action::HistoryBack, ..) => {
                self.history.pop();
                Ok(0)
            }
            (_, [], _) => Err(Outcome::NoPage),
            (_, [.., view], Some(sought)) => match view.find(sought) {
                0 => Err(Outcome::NoMatch),
                matches => Ok(matches),
            },
            (_, [.., view], None) => view.page_down().then_some(0).ok_or(Outcome::EndOfPage),
        };
        match moved {
            Ok(matches) => self.show(event, matches, 0.0),
            Err(outcome) => self.notice(event, outcome, 0.0),
        }
    }

    async fn summarize(
        &mut self,
        mut event: WebEvent,
        model: &dyn Summarizer,
    ) -> Result<ToolOutput, ToolError> {
        let Some(view) = self.history.last().filter(|view| view.url.is_some()) else {
            return self.notice(event, Outcome::NoPage, 0.0);
        };
        let (text, partial) = view.beginning(summary_bytes(model.context_tokens()));
        let question = event
            .query
            .as_ref()
            .map(|text| one_line(text, self.sizes.screen_bytes));
        let values =
            json!({"title": view.title, "url": view.url, "text": text, "question": question});
        let summary = model
            .summarize(&self.templates.render("web_summary_request", values)?)
            .await?;
        let values = json!({"url": view.url, "summary": summary.text, "partial": partial});
        name_page(&mut event, view);
        Ok(output(
            self.templates.render("web_summary", values)?,
            event,
            summary.seconds,
        ))
    }

    /// Answers with the current screen.
    fn show(
        &self,
        mut event: WebEvent,
        matches: usize,
        seconds: f64,
    ) -> Result<ToolOutput, ToolError> {
        let Some(view) = self.history.last() else {
            return self.notice(event, Outcome::NoPage, seconds);
        };
        name_page(&mut event, view);
        let (screen, screens) = view.position();
        let loads = view.url.as_ref().and_then(|url| self.loads.get(url));
        let loads = loads.filter(|_| event.requested_url.is_some());
        let loads = loads.map_or(&[][..], Vec::as_slice);
        let alike = loads.iter().filter(|&load| Some(load) == loads.last());
        let values = json!({
            "is_revisit": loads.len() > 1, "is_read_twice": alike.count() > 2 && screens == 1,
            "title": view.title, "url": view.url, "text": view.screen_text(),
            "screen": screen, "screens": screens, "matches": matches,
        });
        Ok(output(
            self.templates.render("web_screen", values)?,
            event,
            seconds,
        ))
    }

    /// Answers with why nothing changed.
    fn notice(
        &self,
        event: WebEvent,
        outcome: Outcome,
        seconds: f64,
    ) -> Result<ToolOutput, ToolError> {
        let links = self.history.last().map(|view| view.links.len());
        let text = self
            .templates
            .render("web_notice", json!({"outcome": outcome, "links": links}))?;
        Ok(output(text, WebEvent { outcome, ..event }, seconds))
    }
}

fn name_page(event: &mut WebEvent, view: &View) {
    event.url = view.url.clone();
    event.title = Some(view.title.clone()).filter(|title| !title.is_empty());
}

fn output(text: String, event: WebEvent, seconds: f64) -> ToolOutput {
    ToolOutput::new(text, ToolEvent::Web(Box::new(event)), seconds)
}
