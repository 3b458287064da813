//! The built-in web and its link numbers have changed, and runs that had begun must not notice.

use std::path::Path;

use crate::support::{Desk, without_times};

#[test]
fn the_releases_run_on_the_built_in_web_is_still_the_same_study() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/release/runs/prefill-web");
    let desk = Desk::new();
    for name in ["study.toml", "journal.db"] {
        std::fs::copy(folder.join(name), desk.path(name)).unwrap();
    }
    desk.spillover("run study.toml --out .")
        .exits(0)
        .says("84 of 84 trials")
        .says("Model calls this time: 0");
}

#[test]
fn a_run_that_began_on_the_coast_is_finished_there() {
    let study = "protocol = 'prefill'\nmodels.subject = 'sim:null'\ndesign.claims = ['breadth']\n\
                 task.kind = 'web'\ntask.sample = 2\n";
    let on_coast = format!("{study}task.web = 'builtin:coast'");
    let desk = Desk::new();
    desk.write("begun.toml", &on_coast)
        .spillover("run begun.toml --out out --blocks 1")
        .exits(0);
    let finished = without_times(&desk.run(study));
    assert_eq!(finished, without_times(&Desk::new().run(&on_coast)));
    assert_ne!(finished, without_times(&Desk::new().run(study)));
}

#[test]
fn a_run_that_was_stored_without_keep_results_goes_on_numbering_each_page_from_one() {
    let study = "protocol = 'prefill'\nmodels.subject = 'sim:null'\ndesign.claims = ['breadth']\n\
                 task.kind = 'web'\ntask.sample = 1\n";
    let desk = Desk::new();
    desk.write("begun.toml", study)
        .spillover("run begun.toml --out out --blocks 1")
        .exits(0);
    let journal = rusqlite::Connection::open(desk.path("out/journal.db")).unwrap();
    let forget = "UPDATE studies SET study = json_remove(study, '$.task.problems.web.settings.keep_results')";
    journal.execute(forget, []).unwrap();
    desk.try_run(&format!("{study}task.keep_results = true"))
        .exits(2)
        .says("keep_results");
    desk.run(study);
    let pages = "SELECT count(*) FROM steps WHERE step ->> '$.action.tool.name' = 'visit_url' \
                 AND block_id = (SELECT block_id FROM blocks WHERE position = 1) AND step LIKE ?";
    let [from_one, after_results] = ["%[link 1]%", "%[link 11]%"].map(|marker| {
        journal
            .query_row(pages, [marker], |row| row.get::<_, u32>(0))
            .unwrap()
    });
    assert!(
        from_one > 0 && after_results == 0,
        "{from_one} {after_results}"
    );
}
