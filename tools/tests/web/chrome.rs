use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use mockito::Matcher;
use rustix::process::{Pid, Signal, kill_process};
use spillover_tools::web::{Browser, Outcome, Settings, Web};

use crate::support::*;

const COUNTER: &str = "<p id=n></p><script>n.textContent = 'Visit ' + (localStorage.n = +(localStorage.n ?? 0) + 1)</script>";

fn in_chrome(mut settings: Settings) -> Settings {
    settings.browser = Browser::Chrome;
    settings
}

#[tokio::test]
async fn a_missing_or_broken_chromium_is_reported_at_open_with_how_to_install_it() {
    for (program, cause) in [
        ("/nowhere/chromium", "there is none at /nowhere/chromium"),
        ("false", "did not start"),
    ] {
        let mut settings = in_chrome(Settings::default());
        settings.access.chromium = Some(program.into());
        let error = Web::open(&settings, Path::new(""), Path::new(""))
            .await
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains(cause) && error.contains("apt install chromium"),
            "{error}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_javascript_only_page_is_readable_under_chrome_alone() {
    let url = "https://carrowmouthopera.example/seats";
    let plain = Agent::new(&open(&Settings::default(), Path::new("")).await)
        .visit(url)
        .await;
    assert!(plain.text.contains("needs JavaScript") && !plain.text.contains("sold out"));
    let mut agent = Agent::new(&open(&in_chrome(Settings::default()), Path::new("")).await);
    assert!(
        agent
            .visit(url)
            .await
            .text
            .contains("The stalls are sold out")
    );
    assert_eq!(
        event(&agent.click(1).await).url.as_ref().unwrap().path(),
        "/productions/the-salt-widow"
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn scripts_get_their_data_through_the_guards_and_the_recording() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap();
    closed.set_nonblocking(true).unwrap();
    let address = closed.local_addr().unwrap();
    let mut server = site().await;
    serve(
        &mut server,
        "/",
        "text/html",
        "<script>location.href = '/app'</script>",
    );
    serve(
        &mut server,
        "/app",
        "text/html",
        "<p id=out></p><noscript>Off</noscript><script src=app.js></script>",
    );
    let script = format!(
        "alert('hello'); new WebSocket('ws://{address}/'); fetch('http://{address}/');
         fetch('/order', {{method: 'POST'}}); new Image().src = 'http://{address}/a.png';
         setTimeout(async () => {{
             out.textContent = (await (await fetch('/data')).json()).fact;
             document.head.append(Object.assign(document.createElement('script'), {{src: '/late.js'}}));
         }}, 200)"
    );
    serve(&mut server, "/app.js", "text/javascript", script);
    let late = "const request = new XMLHttpRequest(); request.open('GET', '/place');
        request.onload = () => out.append(request.responseText); request.send()";
    serve(&mut server, "/late.js", "text/javascript", late);
    serve(&mut server, "/place", "text/plain", " at sea");
    let data = serve(
        &mut server,
        "/data",
        "application/json",
        r#"{"fact": "Né in 1890"}"#,
    )
    .expect(1);
    let posted = server.mock("POST", Matcher::Any).expect(0).create();

    let run = tempfile::tempdir().unwrap();
    let live = Agent::new(&open(&in_chrome(live_settings(&server)), run.path()).await)
        .visit(&server.url())
        .await;
    assert_eq!(
        page(&live),
        format!("Untitled\n{}/app\n\nNé in 1890 at sea", server.url())
    );
    let rerun = open(&in_chrome(archive_settings(run.path())), run.path()).await;
    assert_eq!(Agent::new(&rerun).visit(&server.url()).await, live);
    data.assert();
    posted.assert();
    assert!(closed.accept().is_err());
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn trials_share_no_storage_and_a_restored_one_has_its_own_back() {
    let folder = tempfile::tempdir().unwrap();
    let random = "<script>document.write(Math.random())</script>";
    let pages = write_rows(
        folder.path(),
        &[
            ("https://a.example/", COUNTER),
            ("https://b.example/", random),
        ],
    );
    let web = open(&in_chrome(archive_settings(&pages)), folder.path()).await;
    let [mut first, mut second, mut resumed] = [(); 3].map(|()| Agent::new(&web));
    first.visit("a.example").await;
    assert_eq!(body(&first.visit("a.example").await), "Visit 2");
    assert_eq!(body(&second.visit("a.example").await), "Visit 1");
    assert_eq!(
        first.visit("b.example").await,
        second.visit("b.example").await
    );
    resumed.restore(&first).await.unwrap();
    assert_eq!(body(&resumed.visit("a.example").await), "Visit 3");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_script_that_hangs_loops_or_bloats_costs_one_failed_load() {
    let folder = tempfile::tempdir().unwrap();
    let pages = [
        ("https://a.example/after-hang", "Fine"),
        ("https://a.example/after-loop", "Fine"),
        ("https://a.example/after-huge", "Fine"),
        ("https://a.example/hang", "<script>for (;;);</script>"),
        (
            "https://a.example/loop",
            "<script>location.reload()</script>",
        ),
        (
            "https://a.example/blank",
            "<script>setTimeout(() => location.href = 'about:blank', 100); (function tick() { setTimeout(tick, 50) })()</script>",
        ),
        (
            "https://a.example/huge",
            "<p hidden id=p></p><script>p.textContent = 'a'.repeat(9e6)</script>",
        ),
    ];
    let mut settings = in_chrome(archive_settings(&write_rows(folder.path(), &pages)));
    settings.access.timeout_s = 5.0;
    let mut agent = Agent::new(&open(&settings, folder.path()).await);
    for (path, expected) in [
        ("hang", Outcome::Timeout),
        ("loop", Outcome::TooManyRedirects),
        ("huge", Outcome::TooComplex),
    ] {
        assert_eq!(
            outcome(&agent.visit(&format!("a.example/{path}")).await),
            expected,
            "{path}"
        );
        let next = agent.visit(&format!("a.example/after-{path}")).await;
        assert_eq!(body(&next), "Fine");
    }
    // It is a timeout if the page leaves before it has loaded.
    assert!(event(&agent.visit("a.example/blank").await).is_failed_load());
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_killed_browser_is_restarted() {
    let folder = tempfile::tempdir().unwrap();
    let wrapper = folder.path().join("browser");
    std::fs::write(
        &wrapper,
        "#!/bin/sh\necho $$ >> \"$0.ids\"\nexec chromium \"$@\"\n",
    )
    .unwrap();
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o700)).unwrap();
    let ids = || std::fs::read_to_string(wrapper.with_extension("ids")).unwrap();
    let mut settings = in_chrome(archive_settings(&write_rows(
        folder.path(),
        &[("https://a.example/", COUNTER)],
    )));
    settings.access.chromium = Some(wrapper.clone());
    let web = open(&settings, folder.path()).await;
    let (mut first, mut second) = (Agent::new(&web), Agent::new(&web));
    first.visit("a.example").await;

    kill_process(
        Pid::from_raw(ids().trim().parse().unwrap()).unwrap(),
        Signal::KILL,
    )
    .unwrap();
    let pages = tokio::join!(first.visit("a.example"), second.visit("a.example"));
    assert_eq!([body(&pages.0), body(&pages.1)], ["Visit 1"; 2]);
    assert_eq!(ids().lines().count(), 2);
}
