//! One attempt at a reply: its reservation, the request, and what it cost.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{Answer, Backend, Endpoint};
use crate::model::batch::Batcher;
use crate::model::error::Failed;
use crate::model::http::Caching;
use crate::model::limits::{Reservation, lock, most_prompt_tokens};
use crate::model::tariff::Terms;
use crate::model::{CallError, Finish, ModelError, Reply, Request, is_driven};

/// The outer error ends the call, and the inner one may be tried again.
type Attempt = Result<Result<Answer<'static>, ModelError>, CallError>;

impl Endpoint {
    /// Waits for every limit, then asks the model once.
    pub(super) async fn attempt(&self, request: &Request<'_>) -> Attempt {
        let mut allowed_tokens = 0;
        if let Some(rates) = &self.rates {
            allowed_tokens = self.wait(rates.admit(request)).await?;
        }
        let slot = self
            .queue(Arc::clone(&self.shared.slots).acquire_owned())
            .await?
            .map_err(|_| CallError::Cancelled)?;
        let reservation = self.reserve(request).await?;

        let started = Instant::now();
        let outcome = match &self.backend {
            Backend::Http(model) => model.complete(request).await,
            // However an outside agent fails, it may have called its own model first.
            Backend::Own(model) => model.complete(request).await.map_err(|error| {
                let mut failed = Failed::from(error);
                failed.may_be_charged |= is_driven(&self.spec);
                failed
            }),
        };
        let seconds = started.elapsed().as_secs_f64();
        if let (Some(rates), Ok(reply)) = (&self.rates, &outcome) {
            rates.correct(allowed_tokens, &reply.usage);
        }
        let answer = self.conclude(request, outcome, reservation, false).await?;
        Ok(answer.map(|answer| Answer {
            seconds: answer.reply.seconds.or(Some(seconds)),
            _slot: Some(slot),
            ..answer
        }))
    }

    /// Joins the next batch, or the one that already holds this call, and waits for its end.
    pub(super) async fn attempt_in_batch(
        &self,
        batcher: &Arc<Batcher>,
        request: &Request<'_>,
    ) -> Attempt {
        let caching = batcher.caching();
        let terms = Terms {
            is_batched: true,
            caches_long: caching == Caching::Long,
        };
        let delivery = batcher
            .ask(request, caching, self.most_usd(request, terms))
            .await
            .map_err(|error| self.with_advice(error, request))?;
        // Replies come in any order, so the settings and the server are judged by the whole batch.
        if delivery.is_role_answered {
            self.mark_proven(request.position.role);
            self.rejections_in_a_row.store(0, Relaxed);
        }
        let outcome = delivery
            .response
            .and_then(|response| batcher.read(&response, request));
        self.conclude(request, outcome, delivery.reservation, true)
            .await
    }

    /// Sets aside the most that `request` can cost, on disk.
    pub(super) async fn reserve(&self, request: &Request<'_>) -> Result<Reservation, CallError> {
        let usd = self.most_usd(request, Terms::default());
        // An outside agent's turn may be waiting for the summary of a page.
        let is_awaited = request.position.role == "surfer";
        let mut reservation = self
            .queue(self.shared.budget.reserve(usd, is_awaited))
            .await?
            .map_err(|cause| self.with_advice(CallError::Stop(cause), request))?;
        reservation.secure().await.map_err(CallError::Stop)?;
        Ok(reservation)
    }

    /// Notes what a call has cost whose tokens cannot be foreseen, such as an outside agent's.
    pub(crate) fn expect_cost(&self, usd: f64) {
        let mut dearest = lock(&self.dearest_overrun);
        *dearest = dearest.max(usd);
    }

    /// What `reply` cost, if that is known.
    pub(super) fn price(
        &self,
        reply: &mut Reply,
        reservation: &Reservation,
        is_batched: bool,
    ) -> Option<f64> {
        reply.distrust_zeros();
        let cost = self.tariff.as_ref()?.cost(reply, is_batched)?;
        if is_driven(&self.spec) || reservation.usd.is_some_and(|most| cost > most) {
            self.expect_cost(cost);
        }
        Some(cost)
    }

    fn most_usd(&self, request: &Request<'_>, terms: Terms) -> Option<f64> {
        let tariff = self.tariff.as_ref()?;
        let tokens = (
            most_prompt_tokens(request),
            tariff.most_output(request.sampling),
        );
        let most = tariff.ceiling(tokens, request.sampling, terms);
        Some(most.max(*lock(&self.dearest_overrun)))
    }

    /// Says why a call reserves so much, if that is what reached the cap.
    fn with_advice(&self, error: CallError, request: &Request<'_>) -> CallError {
        let sampling = request.sampling;
        let unlimited = self
            .tariff
            .as_ref()
            .filter(|tariff| tariff.output_limit(sampling).is_none());
        match (error, unlimited) {
            (CallError::Stop(cause), Some(tariff)) if cause.contains("`max_cost_usd`") => {
                CallError::Stop(format!(
                    "{cause}. [sampling.{}] has no `max_tokens`, so each call reserves {} tokens of output. \
                     If {spec} can give fewer, say so with `max_output_tokens` in [prices.{spec:?}]",
                    request.position.role,
                    tariff.most_output(sampling),
                    spec = self.spec,
                ))
            }
            (error, _) => error,
        }
    }

    async fn conclude(
        &self,
        request: &Request<'_>,
        outcome: Result<Reply, Failed>,
        reservation: Reservation,
        is_batched: bool,
    ) -> Attempt {
        let mut reply = match outcome {
            Ok(reply) => reply,
            Err(failed) => {
                let cost = (!failed.may_be_charged).then_some(0.0);
                reservation.write_off(cost).await.map_err(CallError::Stop)?;
                return Ok(Err(failed.error));
            }
        };
        let cost_usd = self.price(&mut reply, &reservation, is_batched);
        self.part_reasoning(&mut reply);
        let role = request.position.role;
        if !self.is_proven_as(role) {
            if let Err(stop) = self.check_first_reply(role, &reply) {
                reservation
                    .write_off(cost_usd)
                    .await
                    .map_err(CallError::Stop)?;
                return Err(stop);
            }
            if !reply.is_blank() {
                self.mark_proven(role);
            }
        }
        self.replies.fetch_add(1, Relaxed);
        self.losses_in_a_row.store(0, Relaxed);
        self.rejections_in_a_row.store(0, Relaxed);
        Ok(Ok(Answer {
            reply,
            seconds: None,
            cost_usd,
            posting: reservation.settle(cost_usd),
            _slot: None,
            _place: None,
        }))
    }

    fn part_reasoning(&self, reply: &mut Reply) {
        if reply.part_reasoning() {
            self.begins_in_reasoning.store(true, Relaxed);
        }
        // Cut off before its closing marker, such a model's reasoning has no marker at all.
        let is_unmarked = reply.finish == Finish::Truncated && reply.reasoning.is_none();
        if is_unmarked && self.begins_in_reasoning.load(Relaxed) {
            let text = std::mem::take(&mut reply.text);
            reply.add_reasoning(&text);
        }
    }

    /// Stops a study whose every call would be paid for and give no answer.
    fn check_first_reply(&self, role: &str, reply: &Reply) -> Result<(), CallError> {
        let spec = &self.spec;
        match reply.finish {
            Finish::Truncated if reply.is_blank() => Err(CallError::Stop(format!(
                "{spec} used up its tokens before it said anything, as reasoning models do. \
                 Raise `max_tokens` in [sampling.{role}], or lower `reasoning_effort` there"
            ))),
            Finish::Complete if reply.is_blank() && reply.reasoning.is_some() => {
                Err(CallError::Stop(format!(
                    "{spec} sent reasoning and no answer, so its server takes every answer for \
                     reasoning. Start the server with the reasoning parser that fits this model, \
                     or with none (`--reasoning-parser` in vLLM and SGLang, `--reasoning-format \
                     none` in llama.cpp)"
                )))
            }
            _ => Ok(()),
        }
    }
}
