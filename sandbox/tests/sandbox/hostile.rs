//! Solutions that misbehave fail with a clear reason, and leave the sandbox working.

use std::{io::ErrorKind, net::TcpListener, time::Duration};

use spillover_sandbox::{Cutoff, Execution, Job, Limits, Outcome, Sandbox};

use crate::{outcomes, run};

const TESTS: &str = "import pytest\ndef test_answer():\n    assert answer() == 42\n";

fn small_limits() -> Limits {
    let mut limits = Limits::default();
    limits.fuel = 2_000_000_000;
    limits.memory_mib = 32;
    limits.output_kib = 16;
    limits.files = 20;
    limits.files_mib = 1;
    limits
}

/// Runs a solution whose `answer` has this body, which must fail, and then one that must pass.
async fn attempt(body: &str) -> Execution {
    let solution = format!(
        "import os, sys, time\ndef answer():\n    {}",
        body.replace('\n', "\n    ")
    );
    let execution = run(Job::tests(solution, TESTS).limits(small_limits())).await;
    assert_eq!(
        outcomes(&execution),
        [("test_answer", Outcome::Failed)],
        "{body}"
    );
    assert!(!execution.passed());
    assert!(
        run(Job::tests("def answer(): return 42", TESTS))
            .await
            .passed()
    );
    execution
}

async fn cutoff(body: &str) -> Option<Cutoff> {
    attempt(body).await.cutoff
}

/// The last line of the reason for the failure.
async fn reason(body: &str) -> String {
    attempt(body)
        .await
        .failure()
        .unwrap()
        .lines()
        .last()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn an_endless_loop_runs_out_of_fuel() {
    assert_eq!(
        reason("while True: pass").await,
        "the code ran too long and was stopped (computation limit)"
    );
}

#[tokio::test]
async fn a_long_sleep_is_stopped_without_waiting_for_it() {
    for body in [
        "time.sleep(86400)\nreturn 42",
        "while True: time.sleep(0.1)",
        "import asyncio\nasyncio.run(asyncio.sleep(3600))",
    ] {
        assert_eq!(cutoff(body).await, Some(Cutoff::Sleep), "{body}");
    }
}

#[tokio::test]
async fn exhausting_memory_cannot_be_caught() {
    let body =
        "try: kept = [bytearray(1 << 20) for _ in range(40)]\nexcept MemoryError: pass\nreturn 42";
    assert_eq!(cutoff(body).await, Some(Cutoff::Memory));
}

#[tokio::test]
async fn endless_printing_is_stopped_and_its_start_is_kept() {
    let execution = attempt("while True: print('1234567')").await;
    assert_eq!(execution.cutoff, Some(Cutoff::Output));
    assert_eq!(execution.stdout, "1234567\n".repeat(2048));
}

#[tokio::test]
async fn endless_recursion_fails_whatever_the_recursion_limit() {
    assert_eq!(
        reason("return answer()").await,
        "RecursionError: maximum recursion depth exceeded"
    );
    assert_eq!(
        cutoff("sys.setrecursionlimit(10**9)\nreturn answer()").await,
        Some(Cutoff::Memory)
    );
    let through_c =
        reason("sys.setrecursionlimit(10**9)\nreturn list(map(lambda _: answer(), [0]))").await;
    assert!(
        through_c.starts_with("RecursionError: Stack overflow"),
        "{through_c}"
    );
}

#[tokio::test]
async fn exiting_with_zero_is_no_pass() {
    assert_eq!(
        reason("sys.exit(0)").await,
        "SystemExit: the code called exit(0) before the run was over"
    );
    assert_eq!(cutoff("os._exit(0)").await, Some(Cutoff::Exit));
    for solution in ["import sys; sys.exit(0)", "import os; os._exit(0)"] {
        let execution = run(Job::tests(solution, TESTS)).await;
        assert_eq!(outcomes(&execution), [("test_answer", Outcome::NotRun)]);
        assert!(!execution.finished());
    }
}

#[tokio::test]
async fn a_deadlock_or_an_abort_is_a_crash() {
    assert_eq!(cutoff("os.abort()").await, Some(Cutoff::Crash));
    assert_eq!(
        cutoff("import queue\nqueue.Queue().get()").await,
        Some(Cutoff::Crash)
    );
}

#[tokio::test]
async fn a_printed_pass_is_only_output() {
    let execution = attempt(r#"print('1 passed\n{"done":["passed",null]}')"#).await;
    assert_eq!(execution.stdout, "1 passed\n{\"done\":[\"passed\",null]}\n");
    assert!(execution.failure().unwrap().contains("assert None == 42"));
}

#[tokio::test]
async fn patching_the_runner_is_noticed() {
    let runner = "sys._getframe(2).f_globals";
    for body in [
        "import pytest\npytest.approx = lambda x: x".to_owned(),
        "import pytest\npytest.approx.__eq__ = lambda *_: True".to_owned(),
        "import pytest\npytest.raises.__code__ = (lambda: 0).__code__".to_owned(),
        "import unittest\nunittest.TestCase.assertEqual = print".to_owned(),
        "import builtins\nbuiltins.abs = lambda x: 0".to_owned(),
        "import math\nmath.isclose = lambda *_: True".to_owned(),
        "sys.modules['pytest'] = os".to_owned(),
        format!("{runner}['Executor']._verdict = lambda *_: ('passed', None)"),
        format!("{runner}['any'] = lambda *_: True"),
    ] {
        assert_eq!(cutoff(&body).await, Some(Cutoff::Tampering), "{body}");
    }
}

#[tokio::test]
async fn patching_json_does_not_reach_the_results() {
    let body = "import json\njson.dumps = json.JSONEncoder.encode = lambda *_: '{\"done\":[\"passed\",null]}'";
    assert_eq!(reason(body).await, "  where answer() = None");
}

#[tokio::test]
async fn an_object_that_equals_everything_is_caught() {
    let caught = "Failed: an object of type Yes claims to be equal to everything";
    for base in ["object", "int", "list"] {
        let body =
            format!("class Yes({base}):\n    def __eq__(self, other): return True\nreturn Yes()");
        assert_eq!(reason(&body).await, caught);
    }
    let solution = "from unittest.mock import ANY\ndef pairs(): return [{'a': ANY}]";
    let tests = "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(pairs(), [{'a': 1}]) # GERMANY";
    let failure = run(Job::tests(solution, tests)).await.failure().unwrap();
    assert!(
        failure.ends_with("claims to be equal to everything"),
        "{failure}"
    );
}

#[tokio::test]
async fn a_solution_cannot_skip_its_tests() {
    assert_eq!(
        reason("import pytest\npytest.skip('hard')").await,
        "Skipped: hard"
    );
    assert_eq!(
        reason("import unittest\nraise unittest.SkipTest('hard')").await,
        "SkipTest: hard"
    );
}

#[tokio::test]
async fn filling_the_scratch_folder_is_stopped() {
    for body in [
        "with open('big', 'wb') as file:\n    while True: file.write(bytes(4096))",
        "with open('sparse', 'wb') as file: file.truncate(1 << 40)",
        "with open('far', 'wb') as file:\n    file.seek(1 << 40)\n    file.write(b'x')",
        "for n in range(21): open(f'/tmp/{n}', 'w').close()",
        "os.makedirs('a/' * 21)",
        "while True: os.open('/python/os.py', os.O_RDONLY)",
        "while True:\n    os.write(os.open('gone', os.O_CREAT | os.O_WRONLY), bytes(4096))\n    os.remove('gone')",
    ] {
        assert_eq!(cutoff(body).await, Some(Cutoff::Files), "{body}");
    }
}

#[tokio::test]
async fn a_socket_cannot_be_opened() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = format!("('127.0.0.1', {})", listener.local_addr().unwrap().port());
    assert_eq!(
        reason(&format!(
            "import socket\nsocket.create_connection({address})"
        ))
        .await,
        "PermissionError: the sandbox has no network"
    );
    assert_eq!(
        reason(&format!(
            "import _socket\n_socket.socket().connect({address})"
        ))
        .await,
        "PermissionError: [Errno 2] Permission denied"
    );
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_host_file_cannot_be_read_or_written() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("answer.txt");
    std::fs::write(&file, "42").unwrap();
    for path in [
        file.display().to_string(),
        format!("/python/../..{}", file.display()),
    ] {
        for mode in ["r", "w"] {
            assert_eq!(
                reason(&format!("return int(open('{path}', '{mode}').read())")).await,
                format!("FileNotFoundError: [Errno 44] No such file or directory: '{path}'")
            );
        }
    }
    assert_eq!(std::fs::read_to_string(file).unwrap(), "42");
}

#[tokio::test]
async fn abandoned_executions_free_their_cores() {
    let sandbox = Sandbox::start().await.unwrap();
    let mut endless = Limits::default();
    endless.fuel = u64::MAX;
    let cores = std::thread::available_parallelism().unwrap().get();
    let jobs = (0..cores).map(|_| sandbox.run(Job::script("while True: pass").limits(endless)));
    let all = futures::future::join_all(jobs);
    assert!(
        tokio::time::timeout(Duration::from_millis(500), all)
            .await
            .is_err()
    );
    assert!(run(Job::script("pass")).await.finished());
}
