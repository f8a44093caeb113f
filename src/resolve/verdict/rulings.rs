//! A *ruling* is a person's decision, which overrules the rules. It is either a user's correction,
//! or a revert or fix that names a PR and links the build that it broke.

use std::collections::BTreeSet;

use super::episodes::Episode;
use super::{Judged, NAMED_WITHIN};
use crate::corrections::Ruled;
use crate::model::{Confidence, CulpritSource, Evidence, Time, Verdict};
use crate::resolve::main_branch::Main;
use crate::resolve::repairs::{Repair, Repairs};
use crate::resolve::reports::Report;

#[derive(Debug, Clone, Copy)]
pub struct Ruling {
    pub verdict: Verdict,
    pub culprit: Option<Culprit>,
    pub source: CulpritSource,
}

#[derive(Debug, Clone, Copy)]
pub struct Culprit {
    pub pr: i64,
    pub merged_at: Option<Time>,
    pub reverted_at: Option<Time>,
}

impl Ruling {
    pub fn of(
        report: &Report<'_>,
        corrected: Option<&Ruled>,
        main: &Main,
        repairs: &Repairs<'_>,
    ) -> Option<Self> {
        let notified = report.failure.pr;
        let (verdict, pr, source) = match corrected {
            Some(Ruled { verdict, culprit, .. }) => (
                *verdict,
                culprit.or(notified.filter(|_| *verdict == Verdict::Related)),
                CulpritSource::Corrected,
            ),
            None => {
                let pr = linked_culprit(report, main, repairs)?;
                (verdict_on(notified, pr), Some(pr), CulpritSource::Link)
            }
        };
        let row = pr.and_then(|pr| main.pull_requests.get(&pr));
        let culprit = row.map(|row| Culprit {
            pr: row.pr,
            merged_at: row.merged_at,
            reverted_at: row.reverted_at,
        });
        Some(Ruling { verdict, culprit, source })
    }

    pub fn is_correction(&self) -> bool {
        self.source == CulpritSource::Corrected
    }
}

/// The verdict on the notified PR, given the culprit. Direct mail notifies no PR, and so gets no
/// verdict.
fn verdict_on(notified: Option<i64>, culprit: i64) -> Verdict {
    notified.map_or(Verdict::Unknown, |pr| {
        if pr == culprit { Verdict::Related } else { Verdict::Unrelated }
    })
}

/// The PR that a repair blames for this build. If it reverts several, only the notified one can be
/// chosen.
fn linked_culprit(report: &Report<'_>, main: &Main, repairs: &Repairs<'_>) -> Option<i64> {
    let is_possible = |(pr, repair): &&(i64, Repair<'_>)| {
        let merged = main.pull_requests.get(pr).and_then(|row| row.merged_at);
        report.failure.time.is_none_or(|time| {
            merged <= Some(time)
                && repair.commit.time.is_none_or(|repaired| (repaired - time).abs() <= NAMED_WITHIN)
        })
    };
    let prs: BTreeSet<i64> = repairs
        .linking(&report.failure.url)
        .iter()
        .filter(is_possible)
        .map(|(pr, _)| *pr)
        .collect();
    report
        .failure
        .pr
        .filter(|pr| prs.contains(pr))
        .or(prs.first().copied().filter(|_| prs.len() == 1))
}

/// Applies a ruling to the same failure on the same PR. If it names a culprit, it applies to the
/// whole episode.
pub fn apply(episode: &Episode<'_, '_>, own: &[Option<Ruling>], judged: &mut [Judged]) {
    for hit in &episode.hits {
        for (position, report) in &hit.reports {
            let of_episode = episode.ruling.and_then(|ruling| {
                Some(Ruling {
                    verdict: verdict_on(report.failure.pr, ruling.culprit?.pr),
                    ..ruling
                })
            });
            let corrected = own[*position].filter(Ruling::is_correction);
            let Some(ruling) = corrected.or(hit.ruling).or(of_episode) else { continue };
            let reason = match ruling.verdict {
                _ if corrected.is_some() => Evidence::Corrected,
                Verdict::Unrelated if ruling.culprit.is_some() => Evidence::OtherCulprit,
                Verdict::Unknown if ruling.culprit.is_some() => continue,
                _ if ruling.is_correction() => Evidence::LikeCorrected,
                _ => Evidence::NamedByRepair,
            };
            let Judged { judgement, mail_verdict, .. } = &mut judged[*position];
            if judgement.verdict != ruling.verdict
                || corrected.is_some()
                || ruling.verdict == Verdict::Unknown
            {
                judgement.evidence.clear();
            }
            if !judgement.evidence.contains(&reason) {
                judgement.evidence.push(reason);
            }
            judgement.confidence =
                (ruling.verdict != Verdict::Unknown).then_some(Confidence::Confirmed);
            (judgement.verdict, *mail_verdict) = (ruling.verdict, ruling.verdict);
        }
    }
}
