//! Each row's share of its block's tokens and cost, such that a column's sum is the bill.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Transcript;
use crate::journal::{Call, Record};

/// A figure is null if any of the row's calls left it unknown.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Spend {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    cost_usd: Option<f64>,
}

/// A call is split evenly among the rows that stand on it. Rows that a later extension added take
/// no share of earlier calls, so extending a run changes no existing row.
pub(super) fn share_out(rows: &[(&Record, Transcript<'_>)]) -> Vec<Spend> {
    let mut users = BTreeMap::<&str, (&Call, Vec<usize>)>::new();
    for (index, (_, transcript)) in rows.iter().enumerate() {
        for step in transcript.steps() {
            if let Some(call) = step.call().filter(|call| call.is_charged()) {
                let (_, indices) = users.entry(&step.key).or_insert((call, Vec::new()));
                if indices.last() != Some(&index) {
                    indices.push(index);
                }
            }
        }
    }
    let nothing = Spend {
        input_tokens: Some(0),
        output_tokens: Some(0),
        cached_tokens: Some(0),
        cost_usd: Some(0.0),
    };
    let mut spends = vec![nothing; rows.len()];
    for (call, mut indices) in users.into_values() {
        let earliest = indices.iter().map(|&index| rows[index].0.extension).min();
        indices.retain(|&index| Some(rows[index].0.extension) == earliest);
        // By id, because the plan's order follows the study file's.
        indices.sort_by_key(|&index| &rows[index].0.id);
        for (place, &index) in indices.iter().enumerate() {
            spends[index].add(call, place as u64, indices.len() as u64);
        }
    }
    spends
}

impl Spend {
    /// Adds share `place` of `count`. Tokens stay whole: the first shares take the remainder.
    fn add(&mut self, call: &Call, place: u64, count: u64) {
        // An outside agent may have paid for a turn that gave no reply.
        self.cost_usd = self
            .cost_usd
            .zip(call.cost_usd)
            .map(|(sum, cost)| sum + cost / count as f64);
        let Some(reply) = &call.reply else { return };
        let plus = |sum: Option<u64>, tokens: Option<u64>| {
            Some(sum? + tokens? / count + u64::from(place < tokens? % count))
        };
        self.input_tokens = plus(self.input_tokens, reply.usage.input_tokens);
        self.output_tokens = plus(self.output_tokens, reply.usage.output_tokens);
        self.cached_tokens = plus(self.cached_tokens, reply.usage.cached_tokens);
    }
}
