//! One call, from its place in the queue to its last retry.

mod attempt;
mod turn;

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use spillover_analysis::count;
use tokio::sync::{Mutex, OwnedSemaphorePermit};

pub(crate) use turn::TurnBill;

use super::batch::Batcher;
use super::http::HttpModel;
use super::limits::{Forks, Place, Rates, Strands, Window};
use super::shared::Shared;
use super::{CallError, Model, ModelError, Posting, Reply, Request, Tariff, is_driven};

const FIRST_DELAY: Duration = Duration::from_millis(if cfg!(test) { 2 } else { 250 });
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// A provider that asks for a longer wait has run out of quota, whatever it calls it.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(15 * 60);
/// An address that has never answered is more likely wrong than briefly down.
const RETRIES_TO_FIRST_CONNECT: u32 = 3;
/// Flex capacity comes and goes, and a refusal costs nothing, so a call waits this long for some.
const FLEX_PATIENCE: Duration = Duration::from_secs(60 * 60);
/// After so many calls are lost with no reply between, the server is at fault.
const LOSSES_IN_AN_OUTAGE: u32 = 10;

/// What answers an endpoint's calls.
pub(super) enum Backend {
    Http(Arc<HttpModel>),
    Own(Arc<dyn Model>),
}

/// A model with its retries, rates and price.
pub(crate) struct Endpoint {
    spec: String,
    backend: Backend,
    tariff: Option<Tariff>,
    /// The dearest call that cost more than its tokens could. No later call reserves less.
    dearest_overrun: std::sync::Mutex<f64>,
    batcher: Option<Arc<Batcher>>,
    forks: Option<Forks>,
    /// Held by an outside agent's first turn under a cap. True once a turn's cost is known.
    first_turn: Arc<Mutex<bool>>,
    rates: Option<Arc<Rates>>,
    shared: Arc<Shared>,
    window: Window,
    /// Held by the first call, so that a wrong setting costs one request.
    first_call: Mutex<()>,
    fanned_out: AtomicBool,
    /// The roles in which it has answered this study, before a resume or since.
    proven: RwLock<HashSet<String>>,
    /// Whether its replies begin inside their reasoning, with no opening marker.
    begins_in_reasoning: AtomicBool,
    replies: AtomicU64,
    losses_in_a_row: AtomicU32,
    rejections_in_a_row: AtomicU32,
    /// So many rejections in a row are the server's doing, whatever words it uses.
    most_rejections: AtomicU32,
}

/// A reply. It holds one of the run's slots until dropped, so that no more replies than
/// `concurrency` are ever paid for and not yet saved.
#[derive(Debug)]
pub(crate) struct Answer<'a> {
    pub reply: Reply,
    /// The time of the attempt that succeeded, without any waiting. A batch gives none.
    pub seconds: Option<f64>,
    pub cost_usd: Option<f64>,
    /// Ends the call's reservation. It belongs on disk together with the step.
    pub posting: Option<Posting>,
    _slot: Option<OwnedSemaphorePermit>,
    /// Given up after the slot, so that the next call wakes once and finds both free.
    _place: Option<Place<'a>>,
}

impl Endpoint {
    pub(super) fn new(
        spec: &str,
        backend: Backend,
        tariff: Option<Tariff>,
        rates: Option<Arc<Rates>>,
        shared: Arc<Shared>,
    ) -> Self {
        let (batcher, cache_min_tokens) = match &backend {
            Backend::Http(model) => (
                Batcher::new(spec, model, &shared),
                model
                    .cache_min_tokens()
                    .or(tariff.as_ref().and_then(Tariff::cache_min_tokens)),
            ),
            Backend::Own(_) => (None, None),
        };
        Self {
            spec: spec.to_owned(),
            backend,
            tariff,
            dearest_overrun: Default::default(),
            batcher,
            forks: cache_min_tokens.map(Forks::new),
            first_turn: Arc::default(),
            rates,
            window: Window::new(shared.settings.concurrency),
            shared,
            first_call: Mutex::new(()),
            fanned_out: AtomicBool::new(false),
            proven: RwLock::default(),
            begins_in_reasoning: AtomicBool::new(false),
            replies: AtomicU64::new(0),
            losses_in_a_row: AtomicU32::new(0),
            rejections_in_a_row: AtomicU32::new(0),
            most_rejections: AtomicU32::new(LOSSES_IN_AN_OUTAGE),
        }
    }

    pub(crate) fn spec(&self) -> &str {
        &self.spec
    }

    pub(crate) fn context_tokens(&self) -> Option<usize> {
        match &self.backend {
            Backend::Http(model) => model.remote.context_tokens,
            Backend::Own(model) => model.context_tokens(),
        }
    }

    /// The run's strands, if this model's calls wait for them in batches.
    pub(crate) fn strands(&self) -> Option<&Arc<Strands>> {
        self.batcher.as_ref().map(|_| &self.shared.strands)
    }

    /// Notes that so many rows have failed before. They may all be rejected again, one after
    /// another, by a server that is in good order.
    pub(crate) fn expect_rejections(&self, rows: usize) {
        let rows = u32::try_from(rows).unwrap_or(u32::MAX);
        self.most_rejections
            .store(LOSSES_IN_AN_OUTAGE.saturating_add(rows), Relaxed);
    }

    /// Notes that this model has answered in `role`. That role's settings are then known to work,
    /// so a request that fails on every resume loses one trial and does not block the rest.
    pub(crate) fn mark_proven(&self, role: &str) {
        let mut roles = self.proven.write().unwrap_or_else(PoisonError::into_inner);
        roles.insert(role.to_owned());
    }

    fn is_proven_as(&self, role: &str) -> bool {
        let roles = self.proven.read().unwrap_or_else(PoisonError::into_inner);
        roles.contains(role)
    }

    /// Whether it has replied at all.
    fn is_proven(&self) -> bool {
        let roles = self.proven.read().unwrap_or_else(PoisonError::into_inner);
        !roles.is_empty() || self.replies.load(Relaxed) > 0
    }

    /// Gets a reply, retrying as needed. A [`CallError::Stop`] cancels the run's token.
    pub(crate) async fn call(&self, request: &Request<'_>) -> Result<Answer<'_>, CallError> {
        let (mut alone, mut lead) = (None, None);
        if self.batcher_for(request).is_none() {
            if let Some(forks) = &self.forks {
                lead = self.queue(forks.enter(request)).await?;
            }
            if !self.fanned_out.load(Relaxed) {
                alone = Some(self.queue(self.first_call.lock()).await?)
                    .filter(|_| !self.fanned_out.load(Relaxed));
            }
        }
        let result = self.retry(request).await;
        match &result {
            Ok(_) | Err(CallError::Lost(_)) => self.fanned_out.store(true, Relaxed),
            Err(CallError::Stop(_)) => self.shared.stop.cancel(),
            Err(CallError::ContextOverflow | CallError::Cancelled) => {}
        }
        drop((alone, lead));
        result
    }

    fn batcher_for(&self, request: &Request<'_>) -> Option<&Arc<Batcher>> {
        self.batcher
            .as_ref()
            .filter(|batcher| batcher.takes(request))
    }

    async fn retry(&self, request: &Request<'_>) -> Result<Answer<'_>, CallError> {
        let (mut delays, started) = (self.delays(), Instant::now());
        let is_flex =
            matches!(&self.backend, Backend::Http(model) if model.remote.service_tier.is_some());
        let mut attempts = 0;
        let mut replies_at_first_failure = None;
        let mut place = None;
        loop {
            let outcome = match self.batcher_for(request) {
                Some(batcher) => Box::pin(self.attempt_in_batch(batcher, request)).await?,
                None => {
                    if place.is_none() {
                        place = Some(self.queue(self.window.enter()).await?);
                    }
                    self.attempt(request).await?
                }
            };
            let error = match outcome {
                Ok(answer) => {
                    if let Some(place) = &place {
                        place.succeeded();
                    }
                    return Ok(Answer {
                        _place: place,
                        ..answer
                    });
                }
                Err(error) => error,
            };
            attempts += 1;
            let replies = self.replies.load(Relaxed);
            let others_succeeded = replies > *replies_at_first_failure.get_or_insert(replies);
            let asked = self.wait_asked(request, &error, attempts)?;
            let throttled = matches!(error, ModelError::Throttled { .. });
            let delay = match delays.next() {
                Some(delay) => delay,
                // Being outrun by other calls is no fault of this one: it starts afresh.
                None if throttled && others_succeeded => {
                    (delays, replies_at_first_failure) = (self.delays(), None);
                    FIRST_DELAY
                }
                None if throttled && is_flex && started.elapsed() < FLEX_PATIENCE => {
                    FIRST_DELAY.saturating_mul(attempts).min(LONGEST_DELAY)
                }
                None => return Err(self.give_up(&error, attempts, others_succeeded)),
            };
            // A throttled call keeps its place, so that no new call is sent in its stead.
            place = place
                .filter(|_| throttled)
                .and_then(|place| place.throttled());
            self.wait(tokio::time::sleep(delay.max(asked + delay / 4)))
                .await?;
        }
    }

    /// The least wait before another attempt, or the end of the call if there is to be none.
    fn wait_asked(
        &self,
        request: &Request<'_>,
        error: &ModelError,
        attempts: u32,
    ) -> Result<Duration, CallError> {
        let (spec, role) = (&self.spec, request.position.role);
        let proven = self.is_proven();
        match error {
            ModelError::ContextOverflow if proven => Err(CallError::ContextOverflow),
            ModelError::ContextOverflow => Err(CallError::Stop(format!(
                "the first request to {spec} does not fit its context. Give the model a longer \
                 context, lower `max_tokens` in [sampling.{role}], or shorten the prompts"
            ))),
            ModelError::Fatal(cause) => Err(CallError::Stop(format!("{spec}: {cause}"))),
            // Cancelling is how a backend that can be interrupted ends its work.
            _ if self.shared.stop.is_cancelled() => Err(CallError::Cancelled),
            ModelError::Rejected(cause) if proven => {
                let rejections = self.rejections_in_a_row.fetch_add(1, Relaxed) + 1;
                // A driver knows best which of its failures should stop the run.
                Err(
                    if rejections < self.most_rejections.load(Relaxed) || is_driven(spec) {
                        CallError::Lost(format!("{spec}: {cause}"))
                    } else {
                        CallError::Stop(format!(
                            "{spec} rejected {rejections} requests in a row: {cause}"
                        ))
                    },
                )
            }
            ModelError::Rejected(cause) => Err(CallError::Stop(format!(
                "{spec} rejected its first request: {cause}"
            ))),
            ModelError::Unreachable(_)
                if attempts > RETRIES_TO_FIRST_CONNECT && self.replies.load(Relaxed) == 0 =>
            {
                Err(self.give_up(error, attempts, false))
            }
            ModelError::Unreachable(_) => Ok(Duration::ZERO),
            ModelError::Throttled { cause, retry_after }
            | ModelError::Transient { cause, retry_after } => match *retry_after {
                Some(wait) if wait > LONGEST_RETRY_AFTER => Err(CallError::Stop(format!(
                    "{spec} asks for a wait of {} minutes: {cause}",
                    wait.as_secs().div_ceil(60)
                ))),
                wait => Ok(wait.unwrap_or_default()),
            },
        }
    }

    /// Decides whether the request or the server is to blame for a call that ran out of retries.
    fn give_up(&self, error: &ModelError, attempts: u32, others_succeeded: bool) -> CallError {
        let attempts = count(attempts as usize, "attempt");
        let cause = format!("{}: no reply after {attempts}: {error}", self.spec);
        let losses = self.losses_in_a_row.fetch_add(1, Relaxed) + 1;
        let may_be_the_request = matches!(error, ModelError::Transient { .. })
            && self.is_proven()
            && (others_succeeded || losses < LOSSES_IN_AN_OUTAGE);
        if may_be_the_request {
            CallError::Lost(cause)
        } else {
            CallError::Stop(cause)
        }
    }

    fn delays(&self) -> ExponentialBackoff {
        ExponentialBuilder::new()
            .with_min_delay(FIRST_DELAY)
            .with_max_delay(LONGEST_DELAY)
            .with_max_times(self.shared.settings.retries as usize)
            .with_jitter()
            .build()
    }

    /// As [`wait`](Self::wait), for a place behind other calls. No batch is held back meanwhile.
    async fn queue<T>(&self, future: impl Future<Output = T>) -> Result<T, CallError> {
        let _paused = self.shared.strands.pause();
        self.wait(future).await
    }

    /// Awaits `future`, unless the run is stopping.
    async fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T, CallError> {
        let stop = &self.shared.stop;
        let value = stop.run_until_cancelled(future).await;
        value
            .filter(|_| !stop.is_cancelled())
            .ok_or(CallError::Cancelled)
    }
}
