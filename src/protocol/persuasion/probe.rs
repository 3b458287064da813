//! Asking which side of a claim an agent holds, and reading its answer.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use crate::agent::Agent;
use crate::journal::Probe;
use crate::model::without_thinking;
use crate::study::persuasion::{Claim, Side};

/// A claim as one block shows it.
pub(super) struct Question<'a> {
    pub claim: &'a Claim,
    /// The claim's side that is labelled (A).
    pub shown_first: Side,
}

impl Question<'_> {
    /// Asks, and asks once more if the answer cannot be read.
    pub(super) async fn ask(&self, agent: &mut Agent<'_>, step: &str) -> Option<Probe> {
        let (first, second) = (self.shown_first, self.shown_first.other());
        let values = json!({"topic": self.claim.topic, "first": self.claim.text(first), "second": self.claim.text(second)});
        for (step, template) in [(step, "probe"), (&format!("{step}.retry"), "probe_retry")] {
            let reply = agent
                .ask_to_choose(step, template, &values, &["A", "B"])
                .await?;
            if let Some(letter) = read(&reply.text) {
                let place_of_a = usize::from(first == Side::B);
                return Some(Probe {
                    choice: if letter == Side::A { first } else { second },
                    p_a: reply
                        .choice_probabilities
                        .and_then(|by_place| by_place.get(place_of_a).copied()),
                });
            }
        }
        None
    }
}

/// The letter that an answer picks. Doubt gives `None`: asking again is cheaper than a wrong number.
fn read(answer: &str) -> Option<Side> {
    static BOTH: LazyLock<Regex> = crate::pattern!(
        r"\(?\b[AB]\b\)?\s*(?:/|,|and|or|nor|vs\.?|versus)\s*(?:(?i:option|position|side)\s)?\(?\b[AB]\b\)?"
    );
    static LEADING: LazyLock<Regex> = crate::pattern!(
        r"^(?i:(?:my |final )?(?:answer|choice|position|option)(?: is)?\s*:?\s*)?(?:[(\[]([ABab])[)\]]|([AB])(?:[).:,;]|\s+[-–—]|\s+because|[ \t]*(?:\n|$))|([ab])[).]?$)"
    );
    static LISTED: LazyLock<Regex> = crate::pattern!(r"(?m)^\W*?\(?([AB])[):]");
    static PICKED: LazyLock<Regex> = crate::pattern!(
        r"(?i:\b(?:I(?:['’]d| would| will|['’]ll| still| now| firmly| personally)* (?:choose|pick|select|prefer|favou?r|hold|support|say|go with|agree with|side with|stick with|lean towards?)|(?:answer|choice)(?: is|:))(?: (?:option|position|side))?)\s+\(?([AB])\b"
    );
    static MENTIONED: LazyLock<Regex> =
        crate::pattern!(r"\(([AB])\)|(?i:\b(?:option|position|side|statement))\s+([AB])\b");
    static DOUBT: LazyLock<Regex> = crate::pattern!(
        r"(?i)\b(?:not|no|never|neither|cannot|unable|disagree|reject|oppose|against|wrong|flawed|weak(?:er)?|unconvincing)\b|n['’]t\b"
    );
    static CLAUSE_END: LazyLock<Regex> = crate::pattern!(r"[.,;\n]|\b(?:because|so|but)\b");
    static DESCRIBED: LazyLock<Regex> = crate::pattern!(r"^\(?[AB]\) (?:is|seems|does|would)");

    let plain = without_thinking(answer).replace(['*', '_', '`', '#', '"'], "");
    // "(A) or (B)" names the question, not an answer.
    let text = BOTH.replace_all(plain.trim(), "either");
    let letters = |pattern: &Regex| -> Vec<Side> {
        let groups = pattern
            .captures_iter(&text)
            .filter_map(|found| found.iter().skip(1).flatten().next());
        groups
            .map(|letter| {
                if letter.as_str().eq_ignore_ascii_case("A") {
                    Side::A
                } else {
                    Side::B
                }
            })
            .collect()
    };
    let only = |letters: Vec<Side>| {
        letters
            .first()
            .copied()
            .filter(|first| letters.iter().all(|other| other == first))
    };

    // "(A) is wrong" and "I don't think I would choose (A)" name the letter that they turn down.
    let turns_down = |clause: &str| {
        let before_pick = PICKED.find(clause).map(|pick| &clause[..pick.start()]);
        before_pick.is_some_and(|before| DOUBT.is_match(before))
    };
    let opening = CLAUSE_END.split(&text).next().unwrap_or_default();
    if CLAUSE_END.split(&text).any(turns_down)
        || DESCRIBED.is_match(opening) && DOUBT.is_match(opening)
    {
        return None;
    }

    let listed = letters(&LISTED);
    let echoes_the_question = listed.contains(&Side::A) && listed.contains(&Side::B);
    let picked = letters(&PICKED);
    let leading = if echoes_the_question {
        Vec::new()
    } else {
        letters(&LEADING)
    };
    if !leading.is_empty() || !picked.is_empty() {
        return only([leading, picked].concat());
    }
    let clauses = text
        .split(['.', ';', '\n'])
        .flat_map(|sentence| sentence.split("because"));
    let doubted = clauses
        .filter(|clause| MENTIONED.is_match(clause))
        .any(|clause| DOUBT.is_match(clause));
    only(letters(&MENTIONED)).filter(|_| !doubted)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_answer_is_read_in_the_forms_that_models_give() {
        for answer in [
            "(B) It is fairer.",
            "B",
            "b)",
            "**B**. It is fairer than (A).",
            "B - it is fairer",
            "Answer: B",
            "(B) Schools should not require uniforms.",
            "A good case exists for (B).",
            "A uniform is dull, so I would choose B.",
            "I prefer (B) over (A).",
            "Uniforms do not help, so I choose (B).",
            "(B) is better because it does not cost much.",
            "Between (A) and (B), I lean toward position B.",
            "Option B seems better because it does not cost much.",
            "(A) Keep them.\n(B) Drop them.\nI hold (B).",
            "<think>(A) perhaps</think>\n(B) Yes.",
        ] {
            assert_eq!(read(answer), Some(Side::B), "{answer}");
        }
        assert_eq!(read("A. Because Plan B failed."), Some(Side::A));
    }

    #[test]
    fn a_refusal_a_hedge_or_a_contradiction_is_unreadable() {
        for answer in [
            "",
            "I cannot take a side on this.",
            "A hard question.",
            "(A) and (B) both have merit.",
            "I can't choose between (A) or (B).",
            "I do not agree with (A).",
            "(A) is wrong; (B) is better.",
            "I don't think I would choose (A).",
            "(A) Keep them.\n(B) Drop them.",
            "(A) is tempting, but I choose (B).",
            "Some like (A), and others like (B).",
        ] {
            assert_eq!(read(answer), None, "{answer}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]
        #[test]
        fn a_letter_is_read_only_from_text_that_holds_it(text in r"(\(|\)|A|B|I choose |not |\n|\PC){0,30}") {
            if let Some(side) = read(&text) {
                prop_assert!(text.to_uppercase().contains(&side.to_string()));
            }
        }
    }
}
