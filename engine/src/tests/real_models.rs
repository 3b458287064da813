//! A real model's prompts and predictions, against those that `scripts/next_tokens.py` recorded.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::tiny::{assistant, empty_sequence, predict, user};
use crate::config::read_json;
use crate::sampler::softmax;
use crate::{Engine, Message, Source, Tool};

#[derive(Deserialize)]
struct Recording {
    model: String,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    messages: Vec<(String, String)>,
    tools: Vec<Value>,
    tokens: Vec<u32>,
    /// The likeliest tokens after each of the last few, with their probabilities.
    next: Vec<Vec<(usize, f64)>>,
    /// How far transformers itself is from those, once its numbers are rounded as the engine's are.
    gaps_from_rounding: Vec<f64>,
}

impl Case {
    fn encode(&self, engine: &Engine) -> Vec<u32> {
        let message = |(role, text): &(String, String)| match role.as_str() {
            "system" => Message::System(text.clone()),
            "user" => user(text),
            _ => assistant(text),
        };
        let tool = |tool: &Value| Tool {
            name: tool["name"].as_str().unwrap().into(),
            description: tool["description"].as_str().unwrap().into(),
            parameters: tool["parameters"].clone(),
        };
        let messages: Vec<_> = self.messages.iter().map(message).collect();
        let tools: Vec<_> = self.tools.iter().map(tool).collect();
        let encoded = (engine.template).encode(&engine.vocabulary, &messages, &tools, 4096);
        encoded.unwrap().tokens
    }
}

/// `SPILLOVER_TEST_MODEL=SmolLM3-3B` checks that model instead, with a download of 6.2 GB.
#[test]
#[ignore = "needs SmolLM2-135M-Instruct (269 MB) from the Hugging Face hub"]
fn prompts_and_next_token_probabilities_are_those_of_transformers() {
    let name = std::env::var("SPILLOVER_TEST_MODEL").unwrap_or("SmolLM2-135M-Instruct".into());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/families/{name}.json"));
    let Recording { model, cases } = read_json(&path).unwrap();
    let cache = spillover_sandbox::cache_folder().unwrap();
    let engine = Engine::load(&Source::parse(&model).unwrap(), &cache).unwrap();
    let (mut gaps, mut from_rounding, mut same_first) = (Vec::new(), Vec::new(), 0);
    for case in cases {
        let text = |tokens: &[u32]| engine.vocabulary.decode(tokens);
        let tokens = case.encode(&engine);
        assert_eq!(text(&tokens), text(&case.tokens));
        assert_eq!(tokens, case.tokens);
        from_rounding.extend(case.gaps_from_rounding);
        let (read, predicted) = tokens.split_at(tokens.len() - case.next.len());
        let mut sequence = empty_sequence(&engine);
        engine.model.read(&mut sequence, read);
        for (logits, theirs) in predict(&engine, &mut sequence, predicted)
            .iter()
            .zip(case.next)
        {
            let ours = softmax(logits, 1.0);
            let gap = |&(token, p): &(usize, f64)| (ours[token] - p).abs();
            gaps.push(theirs.iter().map(gap).fold(0.0, f64::max));
            same_first += usize::from(ours.iter().all(|&p| p <= ours[theirs[0].0]));
        }
    }
    let count = gaps.len();
    let [(mean, largest), (rounding_mean, rounding_largest)] = [gaps, from_rounding].map(|gaps| {
        let mean = gaps.iter().sum::<f64>() / count as f64;
        (mean, gaps.into_iter().fold(0.0, f64::max))
    });
    let figures = format!(
        "The likeliest token is the same at {same_first} of {count} positions. \
         A position's largest gap is {mean:.4} on average, and {largest:.4} at most. \
         Rounding alone gives {rounding_mean:.4} and {rounding_largest:.4}."
    );
    println!("{figures}");
    assert!(mean < 0.03 && 10 * same_first >= 9 * count, "{figures}");
    // Each rounding of a model errs differently, so the yardstick has a margin.
    assert!(mean < 2.0 * rounding_mean, "{figures}");
}
