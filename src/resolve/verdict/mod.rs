//! "Was it me?": a verdict for each failure, with its evidence.
//!
//! Reports are grouped into `episodes`, each report gets plain `features`, and the table in `rules`
//! turns those into evidence.

mod acts;
mod episodes;
mod features;
mod rules;
mod rulings;
pub mod unreported;
mod votes;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub use acts::NAMED_WITHIN;
use episodes::Episode;
use features::{Background, Features};
pub use rules::Judgement;
use rulings::Ruling;

use super::history::next_builds::{NextBuild, NextBuilds};
use super::reports::{Class, Report};
use crate::corrections::Ruled;
use crate::model::time::{dated_first, earliest};
use crate::model::{CulpritSource, Evidence, Side, Time, Verdict};

#[derive(Default)]
pub struct Judged {
    pub judgement: Judgement,
    pub mail_verdict: Verdict,
    pub history_verdict: Option<Verdict>,
}

/// An episode in which the source was broken.
pub struct Breakage {
    /// Positions among the reports.
    pub reports: Vec<usize>,
    pub culprit: Option<(i64, CulpritSource)>,
    /// When the mail first showed that this is a breakage. Adding later mail never changes it.
    pub shown_at: Option<Time>,
}

pub struct Verdicts<'a> {
    /// One for each report.
    pub judged: Vec<Judged>,
    pub breakages: Vec<Breakage>,
    pub late_builders: HashSet<&'a str>,
}

/// `corrected` has the corrections by the positions of their reports.
pub fn judge<'a>(
    reports: &[Report<'a>],
    corrected: &HashMap<usize, &Ruled>,
    next_builds: &NextBuilds<'_>,
) -> Verdicts<'a> {
    let NextBuilds { main, repairs, .. } = *next_builds;
    let act = |report: &Report<'_>| acts::act_on(report.pull_request?, report, repairs);
    let ruling =
        |(position, report)| Ruling::of(report, corrected.get(&position).copied(), main, repairs);
    let rulings: Vec<_> = reports.par_iter().enumerate().map(ruling).collect();
    let acts: Vec<_> = reports.par_iter().map(act).collect();
    let episodes = episodes::find(reports, &acts, &rulings);
    let background = Background::of(&episodes, reports, main);

    let examine = |episode: &Episode<'_, 'a>| {
        let lead = episode.lead();
        // A builder can skip the culprit and notify the next PR, so an earlier culprit is looked
        // for.
        let start =
            lead.time.filter(|_| lead.act.is_none() && !lead.is_direct && lead.ruling.is_none());
        let earlier =
            start.and_then(|start| acts::earlier_culprit(lead.first(), start, main, repairs));
        (earlier, background.features(episode, earlier.is_some(), next_builds))
    };
    let (earlier_culprits, of_episodes): (Vec<_>, Vec<_>) =
        episodes.par_iter().map(examine).unzip();
    let mut features: Vec<Option<Features>> = vec![None; reports.len()];
    for (position, found) in of_episodes.into_iter().flatten() {
        features[position] = Some(found);
    }
    compare_on_each_pr(&episodes, &mut features);

    let mut judged: Vec<Judged> = features
        .iter()
        .map(|features| features.as_ref().map(Judged::of).unwrap_or_default())
        .collect();
    episodes.iter().for_each(|episode| rulings::apply(episode, &rulings, &mut judged));
    let breakage = |(episode, earlier)| Breakage::of(episode, earlier, &judged);
    let breakages = episodes.iter().zip(earlier_culprits).filter_map(breakage).collect();
    Verdicts { judged, breakages, late_builders: background.late_builders }
}

/// Fills `has_other_suspects`, which depends on the features of the PR's other failures.
fn compare_on_each_pr(episodes: &[Episode<'_, '_>], features: &mut [Option<Features>]) {
    let mut suspects: HashMap<Option<i64>, Vec<usize>> = HashMap::default();
    for (index, lead) in episodes.iter().map(Episode::lead).enumerate() {
        let mut own = lead.reports.iter().filter_map(|(position, _)| features[*position]);
        // A vague failure is not counted, since it may be a symptom of one of the others.
        if own.any(|features| features.is_suspect() && features.class != Class::Vague)
            || lead.is_direct
        {
            suspects.entry(lead.first().failure.pr).or_default().push(index);
        }
    }
    for (index, lead) in episodes.iter().map(Episode::lead).enumerate() {
        let has_others = suspects.get(&lead.first().failure.pr).is_some_and(|all| *all != [index]);
        for (position, _) in &lead.reports {
            if let Some(features) = &mut features[*position] {
                features.has_other_suspects = has_others;
            }
        }
    }
}

impl Judged {
    fn of(features: &Features) -> Self {
        let history_verdict = |next: NextBuild| match next {
            NextBuild::Passed | NextBuild::PassedUnchecked => Verdict::Unrelated,
            // A machine fault also makes the next build fail, so that proves nothing.
            _ if features.class == Class::Machine => Verdict::Unknown,
            NextBuild::StayedRed | NextBuild::RedUntilHealed => Verdict::Related,
            NextBuild::Unclear => Verdict::Unknown,
        };
        Judged {
            judgement: rules::judge(features),
            mail_verdict: rules::judge(&Features { next_build: None, ..*features }).verdict,
            history_verdict: features.next_build.map(history_verdict),
        }
    }
}

impl Breakage {
    /// `earlier` is the PR that changed what fails just before the episode, and was then repaired.
    fn of(episode: &Episode<'_, '_>, earlier: Option<i64>, judged: &[Judged]) -> Option<Self> {
        let (lead, first) = (episode.lead(), episode.lead().first());
        let on_lead = || lead.reports.iter().map(|(position, _)| &judged[*position].judgement);
        let has =
            |reason: Evidence| on_lead().any(|judgement| judgement.evidence.contains(&reason));
        let is_related = on_lead().any(|judgement| judgement.verdict == Verdict::Related);
        let culprit = if let Some(ruling) =
            episode.ruling.filter(|ruling| !is_related || ruling.is_correction())
        {
            ruling.culprit.map(|culprit| (culprit.pr, ruling.source))
        } else if is_related {
            let leads = on_lead().flat_map(|judgement| &judgement.evidence);
            let mut leads =
                leads.filter(|reason| matches!(reason.side(), Side::Direct | Side::Lead));
            let only_repair = leads.all(|reason| *reason == Evidence::OnlyFailure);
            first.failure.pr.zip(Some(if only_repair {
                CulpritSource::Ending
            } else {
                CulpritSource::Verdict
            }))
        } else {
            earlier.filter(|_| has(Evidence::OtherCulprit)).zip(Some(CulpritSource::ChangedFile))
        };
        // `out-of-reach` clears the PR, but doesn't show that the failure was a flake.
        let explains =
            |reason: &Evidence| reason.side() == Side::Unrelated && *reason != Evidence::OutOfReach;
        let is_dismissed = episode.hits.len() == 1
            && lead.ruling.is_some_and(|ruling| ruling.verdict == Verdict::Unrelated);
        let is_flake =
            is_dismissed || on_lead().all(|judgement| judgement.evidence.iter().any(explains));
        let is_plain = first.class == Class::BuildError || lead.is_direct;
        let is_broken = (is_plain || lead.independent.len() > 1)
            && !is_flake
            && first.failure.is_green_to_red();
        let signs = [
            first.failure.time.filter(|_| is_plain),
            lead.independent.get(1).copied().flatten(),
            lead.act.and_then(|act| act.time.max(first.failure.time)),
        ];
        let mut reports: Vec<usize> = episode
            .hits
            .iter()
            .flat_map(|hit| &hit.reports)
            .map(|(position, _)| *position)
            .collect();
        reports.sort_unstable();
        (culprit.is_some() || is_broken).then(|| Breakage {
            reports,
            culprit,
            shown_at: signs.into_iter().fold(None, earliest),
        })
    }

    /// A sort key that puts first the breakage that was seen first.
    pub fn order(&self) -> impl Ord + use<> {
        (dated_first(self.shown_at), self.reports[0])
    }
}
