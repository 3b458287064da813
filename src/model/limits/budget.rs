//! The run's spending, and its cap.
//!
//! A call's cost is known only afterwards, so each reserves the most that it could cost. Near the
//! cap, fewer and fewer calls fit at once.

use std::sync::Mutex;

use tokio::sync::Notify;

use super::{Size, lock};
use crate::model::{Price, Request};

/// What is reserved for a reply when `max_tokens` is not set.
const LONG_REPLY_TOKENS: u64 = 8192;

pub(in crate::model) struct Budget {
    cap: Option<f64>,
    /// How many processes share the cap equally.
    shards: u32,
    ledger: Mutex<Ledger>,
    queue: tokio::sync::Mutex<()>,
    released: Notify,
}

#[derive(Default)]
struct Ledger {
    spent: f64,
    reserved: f64,
    in_flight: usize,
    dearest_call: f64,
    /// A model that answered without saying what it had used.
    unmetered: Option<String>,
}

/// Money set aside for a call in flight.
pub(in crate::model) struct Reservation<'a> {
    budget: &'a Budget,
    amount: f64,
}

impl Budget {
    pub(in crate::model) fn new(cap: Option<f64>, shards: u32, spent: f64) -> Self {
        Self {
            cap,
            shards,
            ledger: Mutex::new(Ledger {
                spent,
                ..Ledger::default()
            }),
            queue: tokio::sync::Mutex::new(()),
            released: Notify::new(),
        }
    }

    pub(in crate::model) fn spent(&self) -> f64 {
        lock(&self.ledger).spent
    }

    /// Waits until the call fits under the cap, or says why it never will. Without a cap, or for
    /// a free model, there is nothing to reserve.
    pub(in crate::model) async fn reserve(
        &self,
        price: Option<&Price>,
        request: &Request<'_>,
    ) -> Result<Option<Reservation<'_>>, String> {
        let (Some(cap), Some(price)) = (self.cap, price.filter(|price| !price.is_free())) else {
            return Ok(None);
        };
        let size = Size::of(request);
        let _turn = self.queue.lock().await;
        loop {
            if let Some(amount) = lock(&self.ledger).try_reserve(cap, self.shards, price, size)? {
                return Ok(Some(Reservation {
                    budget: self,
                    amount,
                }));
            }
            self.released.notified().await;
        }
    }

    pub(in crate::model) fn charge(&self, cost: Option<f64>, spec: &str) {
        let mut ledger = lock(&self.ledger);
        match cost {
            Some(cost) => {
                ledger.spent += cost;
                ledger.dearest_call = ledger.dearest_call.max(cost);
            }
            None => _ = ledger.unmetered.get_or_insert_with(|| spec.to_owned()),
        }
    }
}

impl Ledger {
    /// The amount reserved, or `None` if the call must wait for those in flight.
    fn try_reserve(
        &mut self,
        cap: f64,
        shards: u32,
        price: &Price,
        size: Size,
    ) -> Result<Option<f64>, String> {
        if let Some(spec) = &self.unmetered {
            return Err(format!(
                "{spec} does not report the tokens that it uses, so `max_cost_usd` cannot be held. Remove the cap, or use a server that reports usage"
            ));
        }
        let cap = cap / f64::from(shards);
        let most = price
            .ceiling(
                size.prompt_bytes,
                size.max_tokens.unwrap_or(LONG_REPLY_TOKENS),
            )
            .max(self.dearest_call);
        // With no `max_tokens` the ceiling is a guess, too high to stop a run on.
        let needed = match (self.in_flight, size.max_tokens) {
            (0, None) => price
                .ceiling(size.likely_prompt_tokens(), 1)
                .max(self.dearest_call),
            _ => most,
        };
        if self.spent + self.reserved + needed <= cap {
            self.reserved += most;
            self.in_flight += 1;
            Ok(Some(most))
        } else if self.in_flight > 0 {
            Ok(None)
        } else {
            let whose = if shards > 1 { "this shard's " } else { "" };
            Err(format!(
                "the cost cap is reached: ${:.4} of {whose}${cap:.4} is spent, and the next call may cost ${needed:.4}. Raise `max_cost_usd` to go on",
                self.spent
            ))
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut ledger = lock(&self.budget.ledger);
        ledger.in_flight -= 1;
        // Starting again from zero keeps rounding errors from adding up.
        ledger.reserved = if ledger.in_flight == 0 {
            0.0
        } else {
            ledger.reserved - self.amount
        };
        self.budget.released.notify_one();
    }
}
