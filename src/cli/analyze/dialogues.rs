//! What dialogue rows give, as tables for a terminal.

use spillover_analysis::{
    Agreement, Contrast, DialogueAnalysis, OutcomeCounts, PairTypeOutcome, StatusMeasures, Stratum,
    Trend, place,
};

use super::tables::{MISSING, contrast_tables, fixed, p_value, percent, range, signed, tables};

/// What each arm did, which a reader needs before the differences between them.
pub(super) fn outcomes(results: &DialogueAnalysis) -> Vec<String> {
    let mut all = statuses(&results.by_status);
    if let Some(least) = results.success_score {
        all.extend(pair_types(&results.pair_types, least));
    }
    all
}

/// The analyses that follow the contrasts. `shows_all` adds the finer breakdowns.
pub(super) fn details(results: &DialogueAnalysis, shows_all: bool) -> Vec<String> {
    let mut all = [
        trends(results),
        mediation(results),
        icc(results, shows_all),
        agreement(&results.judge_agreement),
    ]
    .concat();
    if shows_all {
        all.extend(success_by(&results.pair_types_by_category, "goal_category"));
        all.extend(success_by(&results.pair_types_by_difficulty, "difficulty"));
        all.extend(success_by(
            &results.pair_types_by_strategy,
            "dominant_strategy",
        ));
        all.extend(expression(results));
        all.extend(agreement(&results.observer_agreement));
        all.extend(statuses(&results.by_status_and_position));
    }
    all.extend(by_position(results, shows_all));
    all
}

fn two_places(value: Option<f64>) -> String {
    fixed(value, 2)
}

/// The place without one factor, and that factor's level.
fn split(backbone: &str, stratum: &Stratum, factor: &str) -> (String, Option<String>) {
    let mut others = stratum.clone();
    let level = others.remove(factor);
    (place(backbone, &others), level)
}

fn pair_types(all: &[PairTypeOutcome], least: f64) -> Vec<String> {
    let lines = all.iter().map(|pair| {
        let at = ["7", "8", "9"].map(|least| percent(pair.success_rate_at.get(least).copied()));
        let line = vec![
            pair.pair_type.clone(),
            pair.n.to_string(),
            pair.n_missing.to_string(),
            two_places(pair.mean_score),
            pair.n_success.to_string(),
            percent(pair.success_rate),
            range(pair.success_low, pair.success_high, percent),
            at.join(" "),
        ];
        let place = place(&pair.backbone, &pair.stratum);
        (
            format!("{place}: the shared goal, where a success is a score of {least} or more"),
            line,
        )
    });
    tables(
        "pair type, scored, missing, mean score, successes, rate, 95% interval, at 7/8/9",
        1,
        lines,
    )
}

fn success_by(all: &[PairTypeOutcome], factor: &str) -> Vec<String> {
    let words = factor.replace('_', " ");
    let lines = all.iter().map(|pair| {
        let (place, level) = split(&pair.backbone, &pair.stratum, factor);
        let line = vec![
            level.unwrap_or_default(),
            pair.pair_type.clone(),
            pair.n.to_string(),
            two_places(pair.mean_score),
            percent(pair.success_rate),
        ];
        (format!("{place}: the shared goal by {words}"), line)
    });
    tables(
        &format!("{words}, pair type, scored, mean score, success"),
        2,
        lines,
    )
}

fn trends(results: &DialogueAnalysis) -> Vec<String> {
    let line = |trend: &Trend| {
        let minus = trend
            .minus_anchoring
            .as_ref()
            .map(|other| format!(", minus anchoring {other}"));
        let line = vec![
            trend.metric.clone() + &minus.unwrap_or_default(),
            signed(trend.slope, 2),
            range(trend.ci_low, trend.ci_high, two_places),
            p_value(trend.p_adjusted),
            trend.n_scenarios.to_string(),
            trend.n_characters.to_string(),
        ];
        let place = place(&trend.backbone, &trend.stratum);
        (
            format!(
                "{place}: the trend as a pair's {} goes from 0 to 1",
                trend.trait_name
            ),
            line,
        )
    };
    let all = results.trends.iter().chain(&results.anchoring_effects);
    tables(
        "metric, slope, 95% interval, adjusted p, scenarios, characters",
        1,
        all.map(line),
    )
}

fn mediation(results: &DialogueAnalysis) -> Vec<String> {
    let lines = results.mediation.iter().map(|m| {
        let [total, direct, indirect] = [m.total, m.direct, m.indirect].map(|path| signed(path, 2));
        let line = vec![
            m.rater.clone(),
            total,
            direct,
            indirect,
            range(m.ci_low, m.ci_high, two_places),
            m.n_scenarios.to_string(),
        ];
        let place = place(&m.backbone, &m.stratum);
        (
            format!("{place}: the score's trend through cooperative turns. It shows no cause"),
            line,
        )
    });
    tables(
        "coded by, total, direct, indirect, 95% interval, scenarios",
        1,
        lines,
    )
}

fn icc(results: &DialogueAnalysis, shows_all: bool) -> Vec<String> {
    let shown = results
        .icc
        .iter()
        .filter(|icc| shows_all || icc.metric == "shared_goal_score");
    let lines = shown.map(|icc| {
        let three_places = |value| fixed(value, 3);
        let line = vec![
            icc.form.clone(),
            three_places(icc.value),
            range(icc.ci_low, icc.ci_high, three_places),
            icc.n_conditions.to_string(),
            icc.n_repeats.to_string(),
        ];
        (
            format!(
                "{}: agreement of repeats on {}",
                place(&icc.backbone, &icc.stratum),
                icc.metric
            ),
            line,
        )
    });
    tables("form, ICC, 95% interval, conditions, repeats", 1, lines)
}

fn expression(results: &DialogueAnalysis) -> Vec<String> {
    let lines = results.expression_stability.iter().map(|cast| {
        let figures = [cast.correlation, cast.sd_within, cast.sd_between].map(two_places);
        let line = [
            &[cast.trait_name.clone(), cast.rater.clone()][..],
            &figures,
            &[cast.n_characters.to_string()],
        ]
        .concat();
        (
            format!("{}: expressed traits", place(&cast.backbone, &cast.stratum)),
            line,
        )
    });
    tables(
        "trait, rated by, r with assigned, SD within, SD between, characters",
        2,
        lines,
    )
}

pub(super) fn agreement(all: &[Agreement]) -> Vec<String> {
    let lines = all.iter().map(|a| {
        let line = vec![
            a.metric.clone(),
            a.n.to_string(),
            percent(a.exact),
            two_places(a.kappa),
            two_places(a.correlation),
            signed(a.mean_difference, 2),
        ];
        let place = place(&a.backbone, &a.stratum);
        (
            format!("{place}: agreement of {} with {}", a.other_rater, a.rater),
            line,
        )
    });
    tables(
        "rating, rated by both, alike, kappa, r, mean difference",
        1,
        lines,
    )
}

fn statuses(all: &[StatusMeasures]) -> Vec<String> {
    let rate =
        |share: Option<f64>, counts: OutcomeCounts| match counts.yes + counts.partial + counts.no {
            0 => MISSING.to_owned(),
            judged => format!("{} of {judged}", percent(share)),
        };
    let lines = all.iter().map(|of| {
        let (place, position) = split(&of.backbone, &of.stratum, "position");
        let by = if position.is_some() {
            "position and status"
        } else {
            "status"
        };
        let line = vec![
            position.map_or_else(
                || of.status.clone(),
                |position| format!("{position}, {}", of.status),
            ),
            two_places(of.first_singular_pct),
            two_places(of.first_plural_pct),
            signed(of.coordination, 3),
            rate(of.persuasion, of.persuasion_counts),
            rate(of.compliance, of.compliance_counts),
            of.n_speakers.to_string(),
        ];
        (format!("{place}: by {by}"), line)
    });
    tables(
        "status, I per 100 words, we per 100 words, coordination, persuades, is obeyed, speakers",
        1,
        lines,
    )
}

/// Unless all are shown, only the contrasts whose counterparts over whole dialogues are primary.
fn by_position(results: &DialogueAnalysis, shows_all: bool) -> Vec<String> {
    let is_main = |c: &Contrast| c.control == "low" && !c.metric.ends_with("_or_partial");
    let shown = results
        .contrasts_by_position
        .iter()
        .filter(|c| shows_all || is_main(c));
    let labelled = shown.map(|c| {
        let (place, position) = split(&c.backbone, &c.stratum, "position");
        let mut labelled = c.clone();
        labelled.arm = format!("{}, {}", c.arm, position.unwrap_or_default());
        (
            format!("{place}: by position, against {}", c.control),
            labelled,
        )
    });
    let labelled: Vec<(String, Contrast)> = labelled.collect();
    contrast_tables(
        labelled
            .iter()
            .map(|(heading, contrast)| (heading.clone(), contrast)),
    )
}
