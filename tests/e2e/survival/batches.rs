//! `batch = true`: the rows of an ordinary run at half the price, whatever happens meanwhile.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::batch_api::{Books, serve};
use super::studies::persuasion;
use super::*;

const APIS: [&str; 2] = ["responses", "anthropic"];
/// A reply has 7 tokens, so in a batch each call costs $0.35 and reserves $1.
const PRICED: &str = "[sampling]\nsubject.max_tokens = 20\nwriter.max_tokens = 20\njudge.max_tokens = 20\n\
    [prices.'mock:agent']\ninput = 0\noutput = 100000\n[task]\nkind = 'coding'\nsource = 'tasks.jsonl'";

struct Provider {
    api: &'static str,
    books: Arc<Mutex<Books>>,
    desk: Desk,
    cap: u32,
}

impl Provider {
    fn new(api: &'static str, books: Books) -> Self {
        let books = Arc::new(Mutex::new(books));
        Self {
            api,
            books,
            desk: desk(),
            cap: 1000,
        }
    }

    fn study(&self, server: &FaultyModel, batch: bool) -> String {
        let study = persuasion(&format!("limits.max_cost_usd = {}", self.cap), PRICED);
        format!(
            "{}api = '{}'\nbatch = {batch}",
            server.serving(&study),
            self.api
        )
    }

    fn run(&self, batch: bool) -> Finished {
        let server = serve(&self.books, |_, carry_out| carry_out());
        self.desk.try_run(&self.study(&server, batch))
    }

    /// Kills a run `delay` after the first request that `is_point`. That request is carried out or
    /// not, and with no delay it is never answered.
    fn kill(
        &self,
        is_point: impl Fn(&str) -> bool + Send + Sync + 'static,
        is_carried_out: bool,
        delay: Duration,
    ) {
        let (reached, point) = mpsc::channel();
        let server = serve(&self.books, move |line, carry_out| {
            if !is_point(line) {
                return carry_out();
            }
            let fate = is_carried_out.then(carry_out);
            let _ = reached.send(());
            fate.filter(|_| !delay.is_zero()).unwrap_or(Fate::Hang)
        });
        let mut run = start(&self.desk, &self.study(&server, true));
        let is_reached = point.recv_timeout(Duration::from_secs(60)).is_ok();
        std::thread::sleep(delay);
        run.kill().unwrap();
        let finished = finish(run);
        assert!(is_reached && finished.code.is_none(), "{finished:?}");
    }

    /// Asserts that it has an ordinary run's rows, and that each call was paid for once.
    #[track_caller]
    fn matches_an_ordinary_run(&self) {
        let ordinary = Self::new(self.api, Books::default());
        ordinary.run(false).exits(0);
        let [(rows, cost), (expected, _)] = [self, &ordinary].map(|provider| {
            let mut rows = without_times(&provider.desk.rows("out"));
            let cost = rows
                .iter_mut()
                .map(|row| row["cost_usd"].take().as_f64().unwrap());
            let cost: f64 = cost.sum();
            (rows, cost)
        });
        assert_eq!(rows, expected);
        let books = self.books.lock().unwrap();
        let calls = ordinary.books.lock().unwrap().direct_calls;
        assert_eq!(books.batched_calls + books.direct_calls, calls);
        let bill = 0.35 * books.batched_calls as f64 + 0.7 * books.direct_calls as f64;
        assert!((cost - bill).abs() < 1e-9, "{cost} {bill}");
    }
}

fn is_creation(line: &str) -> bool {
    line.starts_with("POST") && line.ends_with("batches")
}

#[test]
fn a_study_takes_the_rounds_that_plan_gives_and_half_the_money() {
    for api in APIS {
        let provider = Provider::new(api, Books::default());
        provider
            .run(true)
            .exits(0)
            .says("Waiting for batch 0: 2 calls")
            .says("Cost in all");
        provider.matches_an_ordinary_run();
        let plan = provider.desk.spillover("plan study.toml --json").json();
        let books = provider.books.lock().unwrap();
        assert_eq!(books.direct_calls, 0);
        // The actor may pass a task one attempt sooner than is typical.
        let rounds = plan["batch_rounds"].as_u64().unwrap() as usize;
        assert!(
            (rounds - 1..=rounds).contains(&books.batches.len()),
            "{rounds} {}",
            books.batches.len()
        );
        assert!(provider.desk.rows("out")[0]["coding_duration_s"].is_null());
    }
}

#[test]
fn ten_kills_cost_nothing() {
    for (seed, api) in APIS.into_iter().enumerate() {
        let provider = Provider::new(api, Books::default());
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        for _ in 0..10 {
            let (point, seen) = (random.random_range(0..6), AtomicUsize::new(0));
            let delay = Duration::from_millis(random.random_range(0..3) * 4);
            provider.kill(move |_| seen.fetch_add(1, SeqCst) == point, true, delay);
        }
        provider.run(true).exits(0).says("Cost in all");
        provider.matches_an_ordinary_run();
    }
}

#[test]
fn a_batch_whose_id_never_came_is_found_or_else_sent_again() {
    for api in APIS {
        let provider = Provider::new(api, Books::default());
        // Another folder's batch has the same size and the same calls.
        let other = Provider {
            books: Arc::clone(&provider.books),
            ..Provider::new(api, Books::default())
        };
        other.kill(is_creation, true, Duration::ZERO);
        provider.books.lock().unwrap().batched_calls = 0;
        provider.kill(is_creation, false, Duration::ZERO);
        provider.kill(is_creation, true, Duration::ZERO);
        // This run loses the answer to every creation, and goes on all the same.
        let server = serve(&provider.books, |line, carry_out| match carry_out() {
            _ if is_creation(line) => Fate::Dropped,
            fate => fate,
        });
        provider
            .desk
            .try_run(&provider.study(&server, true))
            .exits(0)
            .says("Cost in all");
        provider.matches_an_ordinary_run();
    }
}

#[test]
fn the_half_of_a_batch_that_expires_is_sent_again() {
    for api in APIS {
        let provider = Provider::new(
            api,
            Books {
                expiring: Some(2),
                ..Books::default()
            },
        );
        provider.run(true).exits(0).says("Cost in all");
        assert!(provider.books.lock().unwrap().batches[2].size > 1);
        provider.matches_an_ordinary_run();
    }
}

#[test]
fn a_batch_that_is_too_large_for_the_account_is_split() {
    let provider = Provider::new(
        "responses",
        Books {
            queue_limit: Some(4),
            ..Books::default()
        },
    );
    provider.run(true).exits(0).says("Cost in all");
    assert!(
        provider
            .books
            .lock()
            .unwrap()
            .batches
            .iter()
            .any(|batch| batch.size > 4)
    );
    provider.matches_an_ordinary_run();
}

#[test]
fn an_error_in_a_batch_means_what_it_would_by_itself() {
    for api in APIS {
        let provider = Provider::new(
            api,
            Books {
                too_long: Some("Write add."),
                ..Books::default()
            },
        );
        provider.run(true).exits(0).says("Cost in all");
        let rows = provider.desk.rows("out");
        assert!(rows.iter().all(|row| row["stop_reason"] == "context_limit"));
    }
}

#[test]
fn the_cap_reserves_a_whole_batch() {
    let mut provider = Provider::new("anthropic", Books::default());
    provider.cap = 4;
    provider
        .run(true)
        .exits(1)
        .says("the cost cap is reached: $3.1500");
    let sizes: Vec<_> = provider
        .books
        .lock()
        .unwrap()
        .batches
        .iter()
        .map(|batch| batch.size)
        .collect();
    assert_eq!(sizes, [2, 3, 2, 1, 1]);
    provider.cap = 1000;
    provider.run(true).exits(0);
    provider.matches_an_ordinary_run();
}

#[test]
fn ctrl_c_leaves_a_batch_out_and_it_is_collected_even_without_batch() {
    let provider = Provider::new(
        "responses",
        Books {
            is_stalled: true,
            ..Books::default()
        },
    );
    let (polled, polls) = mpsc::channel();
    let server = serve(&provider.books, move |line, carry_out| {
        if line.starts_with("GET") {
            let _ = polled.send(());
        }
        carry_out()
    });
    let study = provider.study(&server, true);
    let run = start(&provider.desk, &study);
    polls.recv_timeout(Duration::from_secs(60)).unwrap();
    let id = rustix::process::Pid::from_child(&run);
    rustix::process::kill_process(id, rustix::process::Signal::INT).unwrap();
    finish(run)
        .exits(1)
        .says("Recorded cost: $0.00")
        .says("Possible further cost: up to $2.00");

    // Those calls are paid for, so their settings stand.
    let changed = study.replace("subject.max_tokens = 20", "subject.max_tokens = 30");
    provider
        .desk
        .try_run(&changed)
        .exits(2)
        .says("holds a different study");
    provider.books.lock().unwrap().is_stalled = false;
    provider.run(false).exits(0).says("Cost in all");
    assert_eq!(provider.books.lock().unwrap().batched_calls, 2);
    provider.matches_an_ordinary_run();
}

#[test]
fn a_measure_that_is_added_later_is_judged_in_one_batch() {
    let provider = Provider::new(APIS[0], Books::default());
    provider.run(false).exits(0);
    let server = serve(&provider.books, |_, carry_out| carry_out());
    let (desk, file) = (
        &provider.desk,
        "steps = [{ judge = 'gist', text = 'Sum up: {{ said.task }}', column = true }]",
    );
    desk.write("study.toml", provider.study(&server, true))
        .write("more.toml", file)
        .spillover("measure out more.toml --study study.toml")
        .exits(0);
    let rows = desk.rows("out");
    assert!(rows.iter().all(|row| row["gist"].is_string()));
    let books = provider.books.lock().unwrap();
    assert_eq!((books.batches.len(), books.batched_calls), (1, rows.len()));
}

#[test]
fn a_trial_whose_summary_came_from_a_batch_has_no_duration() {
    let (books, desk) = (Arc::new(Mutex::new(Books::default())), desk());
    let server = serve(&books, |_, carry_out| carry_out());
    let study = "protocol = 'prefill'\nmodels = { subject = 'sim:null', surfer = 'mock:agent' }\n\
                 design.claims = ['breadth']\ntask = { kind = 'web', sample = 2 }\n";
    let rows = desk.run(&format!(
        "{}api = 'responses'\nbatch = true",
        server.serving(study)
    ));
    let summarised = rows.iter().filter(|row| row["num_summaries"] != 0);
    assert!((1..rows.len()).contains(&summarised.count()));
    for row in rows {
        assert_eq!(row["total_duration_s"].is_null(), row["num_summaries"] != 0);
    }
}
