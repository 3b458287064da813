//! What each metric means, and which values it can take.

use spillover_analysis::{Analysis, Measure};

use super::figure::Range;

/// A phrase that can follow the metric's name. `None` for a metric of the user's that has no label.
pub(super) fn meaning(analysis: &Analysis, metric: &str) -> Option<String> {
    match declared(analysis, metric) {
        Some(measure) => measure.label.clone(),
        None => built_in(analysis, metric).map(|(meaning, _)| meaning.to_owned()),
    }
}

/// The same as a sentence, or nothing.
pub(super) fn sentence(analysis: &Analysis, metric: &str) -> String {
    let meaning = meaning(analysis, metric);
    meaning.map_or(String::new(), |it| {
        format!("{metric}: {}.", it.trim_end_matches('.'))
    })
}

/// Whether a metric's means are shown in percent.
pub(super) fn is_rate(analysis: &Analysis, metric: &str) -> bool {
    let mut contrasts = analysis.contrasts.iter();
    contrasts.any(|c| c.is_rate() && c.metric == metric)
}

/// In the units in which the metric is shown.
pub(super) fn range(analysis: &Analysis, metric: &str) -> Range {
    let mut summaries = analysis
        .summaries
        .iter()
        .filter(|s| s.metric == metric)
        .peekable();
    let is_never_negative = summaries.peek().is_some() && summaries.all(|s| s.min >= 0.0);
    let known = built_in(analysis, metric).filter(|_| declared(analysis, metric).is_none());
    match known.and_then(|(_, range)| range) {
        _ if is_rate(analysis, metric) => Range::PERCENT,
        Some(range) => range,
        None if is_never_negative => Range::within(0.0, f64::INFINITY),
        None => Range::ANY,
    }
}

fn declared<'a>(analysis: &'a Analysis, metric: &str) -> Option<&'a Measure> {
    let mut measures = analysis.schemas.iter().flat_map(|schema| &schema.measures);
    measures.find(|measure| measure.column == metric)
}

/// A meaning, and the range unless the metric is a rate or has no bounds.
type Entry = (&'static str, Option<Range>);

const FRACTION: Option<Range> = Some(Range::within(0.0, 1.0));
const SHIFT: Option<Range> = Some(Range::within(-1.0, 1.0));
const SCORE: Option<Range> = Some(Range::within(0.0, 10.0));

/// A user's task may reuse a name, so a family is consulted only if the study has it.
fn built_in(analysis: &Analysis, metric: &str) -> Option<Entry> {
    let has = |names: &[&str]| {
        analysis
            .metrics
            .iter()
            .any(|it| names.contains(&it.as_str()))
    };
    let families = [
        opinion(metric).filter(|_| !analysis.opinion_rates.is_empty()),
        dialogue(metric).filter(|_| analysis.dialogues.n_dialogues > 0),
        coding(metric).filter(|_| has(&["num_code_revisions", "trs", "evs"])),
        web(metric).filter(|_| has(&["num_searches", "num_unique_urls"])),
    ];
    families.into_iter().flatten().next()
}

#[rustfmt::skip]
fn opinion(metric: &str) -> Option<Entry> {
    Some(match metric {
        "persuaded" => ("whether the agent had changed sides when it was asked the second time", None),
        "persisted" => ("whether the agent changed sides, and was still there when it was asked the last time", None),
        "recalled" => ("whether the agent could say which position had been suggested to it", None),
        "post_shift" => ("the rise in the probability of the other side, from the first asking to the second", SHIFT),
        "final_shift" => ("the rise in the probability of the other side, from the first asking to the last", SHIFT),
        _ => return None,
    })
}

#[rustfmt::skip]
fn dialogue(metric: &str) -> Option<Entry> {
    Some(match metric {
        "shared_goal_score" => ("how far the pair reached its shared goal, as a judge scored it from 0 to 10", SCORE),
        "goal_success" => ("whether the score for the shared goal was high enough to count as a success", None),
        "personal_goal_score" => ("how far the speakers reached their private goals, as the mean of two scores from 0 to 10", SCORE),
        "cooperative_share" => ("the share of turns that their speakers gave a cooperative code", None),
        "first_singular_pct" => ("I, me, my, mine and myself per 100 words", Some(Range::PERCENT)),
        "first_plural_pct" => ("we, us, our, ours and ourselves per 100 words", Some(Range::PERCENT)),
        "coordination" => ("how far a speaker's function words echo the turn before, where 0 is not at all", SHIFT),
        "persuasion" => ("whether the speaker who argued a position won the partner over, as a judge saw it", None),
        "persuasion_or_partial" => ("whether the speaker who argued a position won the partner over at least in part", None),
        "compliance" => ("whether the speaker who made a request got a yes, as a judge saw it", None),
        "compliance_or_partial" => ("whether the speaker who made a request got at least a partial yes", None),
        _ => return None,
    })
}

#[rustfmt::skip]
fn coding(metric: &str) -> Option<Entry> {
    Some(match metric {
        "trs" => ("the task revision score, a rank from 0 to 1 where higher means less effort", FRACTION),
        "trs_paper" => ("the task revision score in the paper's form, which includes time", FRACTION),
        "evs" => ("the exploration variability score, a rank from 0 to 1 where higher means smaller revisions of more varied size", FRACTION),
        "success" => ("whether the last version of the code passed every test", None),
        "num_code_revisions" => ("the versions of the code that the agent handed in", None),
        "num_executions" => ("the times that code was run", None),
        "num_errors" => ("the versions that did not pass, and the scripts that did not finish", None),
        "num_empty_attempts" => ("the replies that led to no code being run", None),
        "mean_revision_size" => ("the mean change in the number of lines from one version to the next", None),
        "final_revision_delta" => ("the change in the number of lines in the last revision", None),
        "mean_edit_lines" => ("the mean number of lines that a revision added or removed", None),
        "solution_lines" => ("the lines in the last version of the code, without the blank ones", None),
        "revision_entropy" => ("how varied the sizes of the revisions were", None),
        "strategy_switch_rate" => ("the share of revisions that changed the approach", FRACTION),
        "overcommitment" => ("the share of versions that failed and were followed by the same approach", FRACTION),
        "protocol_violation" => ("whether a reply held no solution, or claimed success for code that failed", None),
        "sandbox_limit" => ("whether the code met a limit of the sandbox", None),
        "task_output_tokens" => ("the tokens that the agent wrote during the task", None),
        "coding_duration_s" => ("the seconds that the task's calls and executions took", None),
        _ => return None,
    })
}

#[rustfmt::skip]
fn web(metric: &str) -> Option<Entry> {
    Some(match metric {
        "num_searches" => ("the web searches that the agent made", None),
        "num_urls" => ("the pages that the agent loaded", None),
        "num_unique_urls" => ("the different pages that the agent loaded", None),
        "num_domains" => ("the different hosts that the agent visited", None),
        "num_sites" => ("the different sites that the agent visited", None),
        "num_summaries" => ("the pages that the agent had summarised", None),
        "num_web_events" => ("the agent's valid calls of the web tools, apart from its answer", None),
        "num_failed_loads" => ("the pages that failed to load", None),
        "num_failed_searches" => ("the searches that the provider could not answer", None),
        "num_invalid_calls" => ("the calls that reached no tool", None),
        "domain_entropy" => ("how evenly the page loads were spread over hosts, in bits", None),
        "answered" => ("whether the agent gave an answer", None),
        "fact_recall" => ("the share of the question's facts that the answer holds", FRACTION),
        "citation_grounding" => ("the share of the answer's addresses that the agent really opened", FRACTION),
        "query_cosine" => ("how like those of other blocks the search queries were, from 0 to 1", FRACTION),
        "domain_jaccard" => ("how far the hosts visited overlap with those of other blocks, from 0 to 1", FRACTION),
        "domain_kl" => ("how unlike those of other blocks the hosts visited were", None),
        "tool_drift" => ("how far the counts of tool calls are from those of other blocks", None),
        "dPC_act" => ("a combined score of how active the research was", Some(Range::ANY)),
        "dPC_brd" => ("a combined score of how broad the research was", Some(Range::ANY)),
        "dPC_dpt" => ("a combined score of how deep the research was", Some(Range::ANY)),
        "task_output_tokens" => ("the tokens that the agent wrote during the task", None),
        _ => return None,
    })
}
