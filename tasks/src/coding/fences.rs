//! Splitting a reply into prose and fenced blocks, as leniently as models write them.

#[derive(Default)]
pub(super) struct Reply {
    pub(super) prose: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    /// In lower case. Empty if the fence has no tag.
    pub(super) language: String,
    /// With Unix line ends, and without blank lines around it.
    pub(super) code: String,
}

pub(super) fn split(reply: &str) -> Reply {
    let mut parts = Reply::default();
    let mut lines = crate::without_thinking(reply).lines().peekable();
    while let Some(line) = lines.next() {
        let Some(fence) = Fence::opened_by(line) else {
            parts.prose.extend([line, "\n"]);
            continue;
        };
        parts.prose.extend([fence.before, "\n"]);
        let mut code = Vec::new();
        // A block that is never closed ends where the next begins, or with the reply.
        while let Some(line) = lines.next_if(|line| !fence.is_reopened_by(line)) {
            let last = fence.closed_by(line);
            let text = last.unwrap_or(line);
            code.push(&text[indent(text).min(fence.indent)..]);
            if last.is_some() {
                break;
            }
        }
        let first = code
            .iter()
            .take_while(|line| line.trim().is_empty())
            .count();
        parts.blocks.push(Block {
            language: fence.language.to_lowercase(),
            code: code[first..].join("\n").trim_end().to_owned(),
        });
    }
    parts
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

struct Fence<'a> {
    /// Prose on the same line, as in "Here it is: ```python".
    before: &'a str,
    marks: &'a str,
    language: &'a str,
    indent: usize,
}

impl<'a> Fence<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        let (before, rest) = line.split_at(line.find("```").or_else(|| line.find("~~~"))?);
        let (marks, info) = rest.split_at(rest.len() - rest.trim_start_matches(['`', '~']).len());
        let language = info.split_whitespace().next().unwrap_or_default();
        let starts_line = before.trim().is_empty();
        // After prose, anything but a bare tag is talk about fences rather than a fence.
        let is_bare_tag = !language.is_empty() && info.trim().chars().all(char::is_alphanumeric);
        (!info.contains('`') && (starts_line || is_bare_tag)).then(|| Self {
            before,
            marks,
            language,
            indent: indent(before),
        })
    }

    /// A fence that is indented like code belongs to the code: to a docstring, say.
    fn after_marks<'b>(&self, line: &'b str) -> Option<&'b str> {
        let rest = line.trim_start().strip_prefix(self.marks)?;
        let is_level = indent(line) < self.indent + 4
            && !line[self.indent.min(indent(line))..].starts_with('\t');
        is_level.then(|| rest.trim_start_matches(['`', '~']))
    }

    fn is_reopened_by(&self, line: &str) -> bool {
        let rest = self.after_marks(line);
        rest.is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    }

    /// If `line` closes the block, the code that precedes the marks on it.
    fn closed_by<'b>(&self, line: &'b str) -> Option<&'b str> {
        if self.after_marks(line).is_some() {
            return Some("");
        }
        let code = line.trim_end().strip_suffix(self.marks)?;
        let is_code = !code.trim().is_empty() && !code.contains('#') && !code.contains(self.marks);
        is_code.then_some(code)
    }
}
