//! Reasoning that a server leaves in a model's text.

/// A reply's text without the `<think>` block that some servers leave at its start. A block that
/// was cut off leaves nothing.
pub fn without_thinking(text: &str) -> &str {
    let Some(thinking) = text.trim_start().strip_prefix("<think>") else {
        return text;
    };
    thinking
        .split_once("</think>")
        .map_or("", |(_, answer)| answer.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_leading_think_block_is_dropped() {
        for (text, answer) in [
            (" <think>(A)?</think>\n(B) </think>", "(B) </think>"),
            ("<think>(A), unless", ""),
            (" (B) <think>(A)</think>", " (B) <think>(A)</think>"),
        ] {
            assert_eq!(without_thinking(text), answer);
        }
    }
}
