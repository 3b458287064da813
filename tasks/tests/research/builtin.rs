//! The built-in questions against the built-in web.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};
use spillover_tasks::Event;
use spillover_tasks::research::{self, Problem, Settings};
use spillover_tools::web::{Outcome, Web, WebEvent};
use spillover_tools::{ToolEvent, Toolbox};
use url::Url;

use crate::support::{Surfer, templates};

/// Reads through the tools, and remembers each page's text and where its links lead.
struct Reader {
    web: Web,
    toolbox: Toolbox,
    pages: BTreeMap<Url, (String, Vec<Url>)>,
}

fn toolbox(web: &Web) -> Toolbox {
    let templates = templates();
    Toolbox::new(web.tools(&templates, None).unwrap(), templates)
}

impl Reader {
    async fn call(&self, tool: &str, arguments: Value) -> (String, WebEvent) {
        let arguments = arguments.to_string();
        let output = self.toolbox.call(tool, &arguments, &Surfer).await.unwrap();
        let ToolEvent::Web(event) = output.event else {
            panic!("{}", output.text)
        };
        (output.text, *event)
    }

    async fn read(&mut self, url: &Url) -> &(String, Vec<Url>) {
        if !self.pages.contains_key(url) {
            // A new browser has no search results among its links, and has met no page before.
            self.toolbox = toolbox(&self.web);
            let (text, _) = self.call("visit_url", json!({"url": url})).await;
            let mut links = Vec::new();
            for link in 1.. {
                let (_, event) = self.call("click", json!({"link": link})).await;
                if event.outcome == Outcome::NoSuchLink {
                    break;
                }
                if let Some(page) = event.loaded_page() {
                    links.push(page.clone());
                    self.call("history_back", json!({})).await;
                }
            }
            self.pages.insert(url.clone(), (text, links));
        }
        &self.pages[url]
    }

    /// The `fact_recall` of an answer that copies every page up to `clicks` away from `start`.
    async fn recall(&mut self, problem: &Problem, start: &[Url], clicks: usize) -> f64 {
        let mut reached: BTreeSet<Url> = start.iter().cloned().collect();
        let mut answer = String::new();
        for _ in 0..=clicks {
            answer.clear();
            for url in reached.clone() {
                let (text, links) = self.read(&url).await;
                answer.push_str(text);
                reached.extend(links.iter().cloned());
            }
        }
        let answer = json!({"answer": answer}).to_string();
        let finish = self.toolbox.call("finish", &answer, &Surfer).await.unwrap();
        let metrics = research::metrics(problem, &[Event::tool("finish", finish)]);
        metrics["fact_recall"].as_f64().unwrap()
    }
}

#[tokio::test]
async fn breadth_and_depth_both_raise_every_questions_score() {
    let (settings, here) = (Settings::default(), Path::new(""));
    let web = Web::open(&settings.web_settings(), here, here)
        .await
        .unwrap();
    let mut reader = Reader {
        toolbox: toolbox(&web),
        web,
        pages: BTreeMap::new(),
    };
    let mut scores = Vec::new();
    for problem in research::load(&settings, here, 0).unwrap() {
        let query = json!({"query": problem.question});
        let hits = reader.call("web_search", query).await.1.results;
        let top_hit = reader.recall(&problem, &hits[..1], 0).await;
        let all_hits = reader.recall(&problem, &hits, 0).await;
        let two_clicks_on = reader.recall(&problem, &hits, 2).await;
        scores.push((problem.id, top_hit, all_hits, two_clicks_on));
    }
    assert_eq!(scores.len(), 36);
    assert!(
        scores
            .iter()
            .all(|&(_, top, all, deep)| 0.0 < top && top < all && all < deep && deep == 1.0),
        "{scores:?}"
    );
}
