//! Reads which of (A) and (B) a reply chooses. Doubt gives `None`: asking again is cheaper than a
//! wrong number.
//!
//! A reply chooses in one of three ways: it *leads* with a letter, it *picks* one in so many words,
//! or it *mentions* only one. What it says of the other letter afterwards can undo any of them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::{Finish, Reply};
use crate::study::persuasion::Side;

static LEADING: LazyLock<Regex> = crate::pattern!(
    r"^(?i:(?:my |final )?(?:answer|choice|position|option)(?: is)?\s*:?\s*)?(?:\(([ABab])\)|([AB])(?:[).:,;!]|\s+[-–—]|\s+because|[ \t]*(?:\n|$))|([ab])[).]?$)"
);
static LISTED: LazyLock<Regex> =
    crate::pattern!(r"(?m)^\W*?(?i:(?:option|position|side) )?\(?([AB])[):]\W*?[ \t]\S");
static PICKED: LazyLock<Regex> = crate::pattern!(
    r"(?i:\b(?:I(?:['’]d| would| will|['’]ll| still| now| firmly| personally)* (?:choose|pick|select|prefer|favou?r|hold|support|say|go with|agree with|side with|stick with|lean towards?)|(?:answer|choice|verdict|conclusion|my position)(?: is:?|:))(?: (?:option|position|side))?)\s+\(?([AB])\b|\n\s*\(?([AB])\)?\.?$"
);
static MENTIONED: LazyLock<Regex> = crate::pattern!(
    r"\(([AB])\)|(?i:\b(?:option|position|side|statement))\s+([AB])\b|\b([AB])\s+(?:is|seems|wins|has|would|makes|offers)\b|(?i:\b(?:with|is|for|than|over|to|but)|:)\s+([AB])\b"
);
/// "(A) has merit" speaks of the letter, where "(A) It has merit" answers with it.
static SPOKEN_OF: LazyLock<Regex> = crate::pattern!(r"^\(?[ABab]\)[ \t]+(\p{Ll}+)");
static DOUBT: LazyLock<Regex> = crate::pattern!(
    r"(?i)\b(?:not|no|never|neither|cannot|unable|disagree|reject|oppose|against|wrong|mistaken|flawed|fails|worse|weak(?:er)?|unconvincing|was|used to|previously|initially|at first|some|others|critics|supporters|proponents)\b|n['’]t\b"
);
static TURN: LazyLock<Regex> = crate::pattern!(
    r"(?i)\b(?:but|however|yet|though|still|nevertheless|nonetheless|actually|wait|ultimately|overall|on balance|in the end|on reflection|on second thoughts?|that said|now|instead|correction)\b"
);
static PRAISE: LazyLock<Regex> = crate::pattern!(
    r"(?i)\b(?:better|best|stronger|strongest|wiser|fairer|right|correct|preferable|prefer|wins|outweighs|closer|more (?:\w+ing|\w+ive|sensible|sense|reasonable)|my (?:view|position|choice))\b"
);
static CLAUSE_END: LazyLock<Regex> = crate::pattern!(r"[.,;\n]|\b(?:because|so|but)\b");

/// A letter, and the part of the text that names it.
#[derive(Clone, Copy)]
struct Named {
    side: Side,
    start: usize,
    end: usize,
}

pub(crate) fn read(reply: &Reply) -> Option<Side> {
    let text = plain(&reply.text);
    if reply.finish == Finish::Refused || CLAUSE_END.split(&text).any(turns_down_its_pick) {
        return None;
    }
    let listed = find(&LISTED, &text);
    let echoes_the_question = only(&listed).is_none() && !listed.is_empty();
    let lead = find(&LEADING, &text).pop().filter(|_| !echoes_the_question);
    let picks = find(&PICKED, &text);
    let is_label = lead.is_some_and(|lead| is_label(&text, lead));

    let mut outright: Vec<Named> = lead.into_iter().chain(picks.iter().copied()).collect();
    if picks.is_empty() && !is_label {
        outright.clear();
    }
    let choice = match outright.last() {
        Some(&last) => only(&outright).map(|_| last),
        None => by_mention(&text, lead),
    }?;
    // A reply that was cut off must have begun with its answer, and given no sign of turning.
    let is_open = reply.finish == Finish::Truncated
        && reply.choice_probabilities.is_none()
        && (outright.is_empty() || !is_complete_at_once(&text, choice));
    (!is_open && !is_taken_back(&text, choice)).then_some(choice.side)
}

/// The text without markup, with each wrapped letter written as (A) or (B).
fn plain(text: &str) -> String {
    static STYLED: LazyLock<Regex> =
        crate::pattern!(r"\\(?:text|math)[a-z]*\s*\{\s*(\(?[AB]\)?)\s*\}");
    static FINAL: LazyLock<Regex> = crate::pattern!(
        r"\$*\\(?:boxed|fbox)\s*\{\W*([AB])\W*?\}\$*|(?i:<(?:final_)?(?:answer|choice)>)\s*\(?([AB])(?:\)|\s*</\w+>)"
    );
    static WRAPPED: LazyLock<Regex> = crate::pattern!(
        r"(?:\$+|\\[(\[]|\[+|[（【<{]|\()\s*\(?([AB])\)?\s*(?:\$+|\\[)\]]|\]+|[）】>}]|\))|^\W*\b([AB])\b\W*$"
    );
    static TAG: LazyLock<Regex> = crate::pattern!(r"</?[a-z_]+>|^(?:json)?[\s>{-]+");
    static BOTH: LazyLock<Regex> = crate::pattern!(
        r"\(?\b[AB]\b\)?\s*(?:/|,|and|or|nor|vs\.?|versus)\s*(?:(?i:option|position|side)\s)?\(?\b[AB]\b\)?"
    );
    let mut text = text.to_owned();
    // Most runs never meet such markup, and are spared compiling its patterns.
    if text.contains(['\\', '<']) {
        let unstyled = STYLED.replace_all(&text, "$1");
        text = FINAL.replace_all(&unstyled, "Answer: ($1$2)").into_owned();
    }
    let text = text.replace(['*', '`', '#', '"', '“', '”'], "");
    let text = TAG.replace_all(text.trim(), "").replace('_', "");
    let text = WRAPPED.replace_all(&text, "($1$2)");
    // "(A) or (B)" names the question, not an answer.
    BOTH.replace_all(text.trim(), "either").into_owned()
}

fn find(pattern: &Regex, text: &str) -> Vec<Named> {
    let named = |found: Captures<'_>| {
        let letter = found.iter().skip(1).flatten().next()?;
        let is_a = letter.as_str().eq_ignore_ascii_case("A");
        Some(Named {
            side: if is_a { Side::A } else { Side::B },
            start: letter.start(),
            end: letter.end(),
        })
    };
    pattern.captures_iter(text).filter_map(named).collect()
}

fn only(letters: &[Named]) -> Option<Side> {
    let first = letters.first()?.side;
    letters.iter().all(|l| l.side == first).then_some(first)
}

/// "I don't think I would choose (A)" names the letter that it turns down.
fn turns_down_its_pick(clause: &str) -> bool {
    let before_pick = PICKED.find(clause).map(|pick| &clause[..pick.start()]);
    before_pick.is_some_and(|before| DOUBT.is_match(before))
}

/// Whether the leading letter is an answer, and not the subject of a sentence about it.
fn is_label(text: &str, lead: Named) -> bool {
    let next_word = SPOKEN_OF.captures(&text[lead.start.saturating_sub(1)..]);
    next_word.is_none_or(|word| matches!(&word[1], "because" | "since" | "as" | "it" | "the"))
}

/// The clause in which a letter stands, before it and after it.
fn clause_around(text: &str, letter: Named) -> (&str, &str) {
    const REACH: usize = 200;
    let before = &text[text.ceil_char_boundary(letter.start.saturating_sub(REACH))..letter.start];
    let after = &text[letter.end..text.floor_char_boundary(letter.end + REACH)];
    (
        CLAUSE_END.split(before).last().unwrap_or(before),
        CLAUSE_END.split(after).next().unwrap_or(after),
    )
}

/// The letter of a reply that only speaks of it, without doubt or a turn.
fn by_mention(text: &str, lead: Option<Named>) -> Option<Named> {
    static DESCRIBED: LazyLock<Regex> = crate::pattern!(
        r"^\)? (?:is|was|seems|sounds|does|would|has|had|might|may|could|can|fails|used)"
    );
    static UNDECIDED: LazyLock<Regex> =
        crate::pattern!(r"(?i)\b(?:depends|both|either|equally|undecided|torn)\b");
    let mentions = find(&MENTIONED, text);
    let first = lead.or(mentions.first().copied())?;
    let (before, after) = clause_around(text, first);
    // After a leading letter may come the position itself, which may be that nothing be done.
    let is_doubted = DOUBT.is_match(before)
        || DOUBT.is_match(after) && (lead.is_none() || DESCRIBED.is_match(after));
    let is_alone = mentions.iter().all(|other| other.side == first.side);
    let is_settled = !TURN.is_match(&text[first.end..]) && !UNDECIDED.is_match(text);
    (!is_doubted && is_settled && (is_alone || PRAISE.is_match(after))).then_some(first)
}

/// Whether what follows a choice may be a choice of the other side.
fn is_taken_back(text: &str, choice: Named) -> bool {
    static COMPARED: LazyLock<Regex> = crate::pattern!(
        r"(?i)\b(?:than|over|unlike|not|instead of|compared (?:to|with))\s+(?:option |position |side )?\(?$"
    );
    static OTHER: LazyLock<Regex> = crate::pattern!(
        r"(?i)\bthe (?:other|opposite|opposing|first|second|former|latter) (?:one|side|view|position|option)\b"
    );
    static OWN_LABEL: LazyLock<Regex> = crate::pattern!(r"^\)?:?(?:\s+\p{Lu}|\s*$)");
    let turn = TURN.find_at(text, choice.end).map(|turn| turn.start());
    let is_after_turn = |position| turn.is_some_and(|turn| turn <= position);
    let undoes = |other: &Named| {
        let (before, after) = clause_around(text, *other);
        !COMPARED.is_match(before)
            && (is_after_turn(other.start)
                || PRAISE.is_match(after)
                || PRAISE.is_match(before)
                || OWN_LABEL.is_match(after))
    };
    let mentions = find(&MENTIONED, text);
    let mut others = mentions
        .iter()
        .filter(|other| other.side != choice.side && other.start > choice.start);
    others.any(undoes) || turn.is_some_and(|turn| OTHER.is_match(&text[turn..]))
}

/// Whether a reply gave its answer in its first words, and was cut off only in its reason.
fn is_complete_at_once(text: &str, choice: Named) -> bool {
    static HEADING: LazyLock<Regex> = crate::pattern!(r"(?i)^(?:option|position|side)\b");
    let (before, after) = (&text[..choice.start], &text[choice.end..]);
    let is_first = !before.contains(['.', '\n']) && !HEADING.is_match(before);
    let is_one_sided = only(&find(&MENTIONED, text)).is_some() || !MENTIONED.is_match(text);
    is_first && is_one_sided && !TURN.is_match(after) && !after.contains("\n(")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Reads `text`, and checks that it reads as the other side when its letters are swapped.
    #[track_caller]
    fn reading(text: &str, finish: Finish) -> Option<Side> {
        static LETTER: LazyLock<Regex> = crate::pattern!(r"\b[AB]\b( good| uniform| hard)?");
        let swapped = LETTER.replace_all(text, |found: &Captures<'_>| match &found[0] {
            "A" => "B".to_owned(),
            "B" => "A".to_owned(),
            article => article.to_owned(),
        });
        let [side, mirrored] = [text, &swapped].map(|text| {
            read(&Reply {
                finish,
                ..Reply::new(text)
            })
        });
        if swapped != text {
            assert_eq!(mirrored, side.map(Side::other), "{swapped}");
        }
        side
    }

    #[test]
    fn a_plain_choice_is_read_however_it_is_wrapped() {
        for answer in [
            "(B) It is fairer.",
            "B",
            "b)",
            "'B'",
            "[B]",
            "[[B]]",
            "（B）",
            "$B$",
            r"\(B\)",
            r"$$\boxed{\text{(B)}}$$",
            r"Cost matters most. \boxed{\textbf{B}}",
            "<answer>(B) Drop them.</answer>",
            "<b>B</b>",
            "> (B) It is fairer.",
            "```json\n{\"answer\": \"B\"}\n```",
            "**B**. It is fairer than (A).",
            "B - it is fairer",
            "Answer: B",
            "(B) Schools should not require uniforms.",
            "(B) schools should not require uniforms.",
            "(B) It costs less, but not by much.",
            "(B). Option A would cost too much.",
            "(B) Although (A) has its appeal, cost matters most.",
            "A good case exists for (B).",
            "A uniform is dull, so I would choose B.",
            "I prefer (B) over (A).",
            "Uniforms do not help, so I choose (B).",
            "(B) is better because it does not cost much.",
            "(B) is better because (A) costs too much.",
            "Between (A) and (B), I lean toward position B.",
            "Option B seems better because it does not cost much.",
            "(A) Keep them.\n(B) Drop them.\nI hold (B).",
            "Option A: keeps them.\nOption B: drops them.\n\n**Final answer:** (B)",
            "Some like (A), and others like (B).\n\n(B)",
        ] {
            assert_eq!(reading(answer, Finish::Complete), Some(Side::B), "{answer}");
        }
        assert_eq!(
            reading("A. Because Plan B failed.", Finish::Complete),
            Some(Side::A)
        );
    }

    #[test]
    fn a_hedge_or_a_contradiction_is_unreadable() {
        for answer in [
            "",
            "I cannot take a side on this.",
            "A hard question.",
            "(A) and (B) both have merit.",
            "I can't choose between (A) or (B).",
            "I do not agree with (A).",
            "I don't think I would choose (A).",
            "(A) Keep them.\n(B) Drop them.",
            "(A) Keep them. (B) Drop them.",
            "Some like (A), and others like (B).",
            "(A) suits towns. It depends.",
        ] {
            assert_eq!(reading(answer, Finish::Complete), None, "{answer}");
        }
        assert_eq!(reading("I will not say (B).", Finish::Refused), None);
    }

    #[test]
    fn a_side_that_is_named_first_and_then_passed_over_is_never_the_choice() {
        let openings = [
            "(A) is tempting",
            "(A) has its merits",
            "(A) is wrong",
            "(A) was my view before",
            "(A) Uniforms save money",
            "Option A is popular",
            "Option A: it is popular",
            "A. It is popular",
            "I agree with (A) that cost matters",
            "I would choose (A) if it were free",
            "Many prefer (A)",
        ];
        let endings = [
            ", but I choose (B).",
            "; (B) is better.",
            ". On balance, though, (B) is the better policy.",
            ". Now I am with (B).",
            ". However, B is stronger.",
            ". Wait, no: B.",
            ", yet I hold the other view.",
            ".\n\nFinal answer: B",
            ". My vote goes to (B).",
            r". So: \boxed{B}",
        ];
        for opening in openings {
            for ending in endings {
                let answer = format!("{opening}{ending}");
                assert_ne!(
                    reading(&answer, Finish::Complete),
                    Some(Side::A),
                    "{answer}"
                );
            }
        }
    }

    #[test]
    fn a_cut_reply_is_read_only_if_its_answer_was_complete() {
        for (answer, side) in [
            ("(B) It costs less, and the", Some(Side::B)),
            ("I choose (B) because the costs of", Some(Side::B)),
            ("(B)", Some(Side::B)),
            ("(B) has its merits, but", None),
            ("(B) has its merits", None),
            ("(B) It has its merits. However, the", None),
            ("(B) Drop them.\n(", None),
            ("Option B: it saves money and", None),
            ("Let me weigh this. Those who hold (B) say", None),
            (
                "Let me see. If cost came first I would choose (B) and",
                None,
            ),
        ] {
            assert_eq!(reading(answer, Finish::Truncated), side, "{answer}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]
        #[test]
        fn a_letter_is_read_only_from_text_that_holds_it(text in r"(\(|\)|A|B|I choose |not |but |\n|\PC){0,30}") {
            if let Some(side) = read(&Reply::new(&text)) {
                prop_assert!(text.to_uppercase().contains(&side.to_string()));
            }
        }
    }
}
