//! Turns a response into readable text and links.
//!
//! No visible text is dropped, but menus, sidebars and footers are moved behind the content: on a
//! small screen they would otherwise be all that an agent sees.

use ego_tree::iter::Edge;
use scraper::node::Element;
use scraper::{ElementRef, Html, Node};
use url::Url;

use super::address::page_address;
use super::response::{Content, Response};
use super::{Outcome, html};

const MAX_TITLE_CHARS: usize = 200;
/// A `<meta>` refresh that waits longer is a page that reloads itself, not a redirect.
const MAX_REFRESH_SECONDS: f64 = 5.0;

/// A page as a reader sees it.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Document {
    pub title: String,
    pub text: String,
    /// Each link's target, by the offset in `text` at which its words end.
    pub links: Vec<(usize, Url)>,
    /// Where the page sends its reader at once.
    pub refresh: Option<Url>,
}

/// Reads a response without running its scripts.
pub(super) fn read(response: &Response, url: &Url) -> Result<Document, Outcome> {
    match response.content() {
        Content::Html => read_html(&response.text(), url, false),
        Content::Prose | Content::Data => Ok(Document {
            text: response.text().trim().replace("\r\n", "\n"),
            ..Document::default()
        }),
        Content::Binary => Err(Outcome::UnsupportedContent),
    }
}

/// `scripted` says that a browser has already run the page's scripts.
pub(super) fn read_html(source: &str, url: &Url, scripted: bool) -> Result<Document, Outcome> {
    let html = html::parse(source, scripted)?;
    let head = Head::of(&html, url);
    let mut reader = Reader {
        page: url,
        head: &head,
        scripted,
        content: Flow::default(),
        margins: Flow::default(),
        within: Within::default(),
    };
    let mut hidden = None;
    for edge in html.tree.root().traverse() {
        match (edge, hidden) {
            (Edge::Close(node), Some(id)) if node.id() == id => hidden = None,
            (_, Some(_)) => {}
            (Edge::Open(node), None) => match node.value() {
                Node::Text(text) => reader.text(text),
                Node::Element(element) if reader.hides(element) => hidden = Some(node.id()),
                Node::Element(element) => reader.open(element),
                _ => {}
            },
            (Edge::Close(node), None) => {
                if let Node::Element(element) = node.value() {
                    reader.close(element);
                }
            }
        }
    }
    let Flow { text, links, .. } = reader.content.followed_by(reader.margins);
    Ok(Document {
        title: head.title,
        text,
        links,
        refresh: head.refresh,
    })
}

/// `text` on one line, cut to `max_chars`.
pub(super) fn one_line(text: &str, max_chars: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

/// What must be known about a page before its text is read.
struct Head {
    title: String,
    base: Url,
    refresh: Option<Url>,
    has_main: bool,
}

impl Head {
    fn of(html: &Html, url: &Url) -> Self {
        let (mut title, mut base, mut refresh, mut has_main) = (None, None, None, false);
        for node in html.root_element().descendent_elements() {
            let element = node.value();
            let inside = |name| {
                let mut ancestors = node.ancestors().filter_map(ElementRef::wrap);
                ancestors.any(|ancestor| ancestor.value().name() == name)
            };
            match element.name() {
                "title" if title.is_none() && !inside("svg") => {
                    title = Some(one_line(&node.text().collect::<String>(), MAX_TITLE_CHARS));
                }
                "base" if base.is_none() => {
                    base = element.attr("href").and_then(|href| url.join(href).ok());
                }
                "meta" if refresh.is_none() && !inside("noscript") => {
                    refresh = refresh_target(element);
                }
                _ => has_main |= is_main(element),
            }
        }
        let base = base.unwrap_or_else(|| url.clone());
        let refresh = refresh.and_then(|target| page_address(base.join(target).ok()?).ok());
        Self {
            title: title.unwrap_or_default(),
            refresh: refresh.filter(|target| target != url),
            base,
            has_main,
        }
    }
}

/// The address in `<meta http-equiv="refresh" content="0; url=...">`.
fn refresh_target(meta: &Element) -> Option<&str> {
    meta.attr("http-equiv")
        .filter(|name| name.eq_ignore_ascii_case("refresh"))?;
    let (delay, target) = meta.attr("content")?.split_once([';', ','])?;
    delay
        .trim()
        .parse()
        .ok()
        .filter(|delay: &f64| *delay <= MAX_REFRESH_SECONDS)?;
    let target = match target.split_once('=') {
        Some((key, value)) if key.trim().eq_ignore_ascii_case("url") => value,
        _ => target,
    };
    Some(target.trim().trim_matches(['\'', '"']))
}

fn is_main(element: &Element) -> bool {
    element.name() == "main" || element.attr("role") == Some("main")
}

fn is_margin(element: &Element) -> bool {
    matches!(element.name(), "nav" | "aside" | "footer")
        || matches!(
            element.attr("role"),
            Some("navigation" | "banner" | "contentinfo" | "complementary")
        )
}

/// What separates an element from its neighbours.
fn gap_around(name: &str) -> Gap {
    match name {
        "address" | "article" | "aside" | "blockquote" | "br" | "caption" | "center" | "dd"
        | "details" | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer"
        | "form" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hr" | "legend" | "li"
        | "main" | "nav" | "ol" | "p" | "pre" | "section" | "summary" | "table" | "tr" | "ul" => {
            Gap::Line
        }
        "td" | "th" | "button" | "label" | "img" | "noscript" => Gap::Space,
        _ => Gap::None,
    }
}

/// How many elements of each kind are open.
#[derive(Default)]
struct Within {
    main: isize,
    margin: isize,
    pre: isize,
    /// The open link's target, and whether it has shown any words.
    link: Option<(Url, bool)>,
}

impl Within {
    fn count(&mut self, element: &Element, step: isize) {
        self.main += step * isize::from(is_main(element));
        self.margin += step * isize::from(is_margin(element));
        self.pre += step * isize::from(element.name() == "pre");
    }
}

struct Reader<'a> {
    page: &'a Url,
    head: &'a Head,
    scripted: bool,
    content: Flow,
    margins: Flow,
    within: Within,
}

impl Reader<'_> {
    fn flow(&mut self) -> &mut Flow {
        let outside_main = self.head.has_main && self.within.main == 0;
        match self.within.margin > 0 || outside_main {
            true => &mut self.margins,
            false => &mut self.content,
        }
    }

    fn hides(&self, element: &Element) -> bool {
        match element.name() {
            "head" | "title" | "script" | "style" | "template" | "svg" | "iframe" | "select"
            | "datalist" | "noembed" | "noframes" => true,
            "noscript" => self.scripted,
            // Many pages hide everything until a script has run.
            "html" | "body" => false,
            _ => {
                let undisplayed = |style: &str| style.replace(' ', "").contains("display:none");
                element.attr("hidden").is_some() || element.attr("style").is_some_and(undisplayed)
            }
        }
    }

    fn text(&mut self, text: &str) {
        if let Some((_, has_words)) = &mut self.within.link {
            *has_words |= !text.trim().is_empty();
        }
        match self.within.pre > 0 {
            true => self.flow().write(text),
            false => self.flow().write_words(text),
        }
    }

    fn open(&mut self, element: &Element) {
        self.within.count(element, 1);
        let name = element.name();
        self.flow().separate(gap_around(name));
        match name {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.flow().prefix = "# ",
            "li" => self.flow().prefix = "- ",
            "sup" => self.flow().is_raised = true,
            "td" | "th" => self.flow().is_cell_empty = true,
            "a" => {
                let href = element.attr("href").filter(|href| !href.starts_with('#'));
                let target =
                    href.and_then(|href| page_address(self.head.base.join(href).ok()?).ok());
                self.within.link = target
                    .filter(|url| url != self.page)
                    .map(|url| (url, false));
            }
            // A picture's description matters only where it is all that names a link.
            "img" if matches!(self.within.link, Some((_, false))) => {
                self.text(element.attr("alt").unwrap_or(""));
            }
            _ => {}
        }
    }

    fn close(&mut self, element: &Element) {
        let name = element.name();
        if name == "a"
            && let Some((target, true)) = self.within.link.take()
        {
            let flow = self.flow();
            flow.links.push((flow.text.len(), target));
        }
        let flow = self.flow();
        match name {
            "td" | "th" => {
                flow.empty_cells += usize::from(std::mem::take(&mut flow.is_cell_empty));
                flow.separate(Gap::Cell);
            }
            "tr" => flow.empty_cells = 0,
            "sup" => flow.is_raised = false,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "li" => flow.prefix = "",
            _ => {}
        }
        flow.separate(gap_around(name));
        self.within.count(element, -1);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Cell,
    Line,
}

/// Text being written. A gap or prefix is put down only when words follow it.
#[derive(Default)]
struct Flow {
    text: String,
    links: Vec<(usize, Url)>,
    gap: Gap,
    prefix: &'static str,
    /// Whether a superscript has just begun.
    is_raised: bool,
    is_cell_empty: bool,
    /// Cells passed over since the last words. They keep a value under its heading.
    empty_cells: usize,
}

impl Flow {
    fn separate(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    fn write(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        // An exponent or a footnote's number must not become one more digit.
        let is_exponent = std::mem::take(&mut self.is_raised)
            && self.text.ends_with(char::is_numeric)
            && !text.starts_with(char::is_alphabetic);
        self.text.push_str(match std::mem::take(&mut self.gap) {
            _ if self.text.is_empty() => "",
            Gap::None if is_exponent => "^",
            Gap::None => "",
            Gap::Space => " ",
            Gap::Cell => " | ",
            Gap::Line => "\n",
        });
        self.is_cell_empty = false;
        self.text
            .push_str(&"| ".repeat(std::mem::take(&mut self.empty_cells)));
        self.text.push_str(std::mem::take(&mut self.prefix));
        self.text.push_str(text);
    }

    fn write_words(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.separate(Gap::Space);
            }
            self.write(word);
        }
    }

    fn followed_by(mut self, other: Self) -> Self {
        self.separate(Gap::Line);
        self.write(&other.text);
        let start = self.text.len() - other.text.len();
        self.links
            .extend(other.links.into_iter().map(|(end, url)| (start + end, url)));
        self
    }
}
