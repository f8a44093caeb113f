//! Whether one commit can have begun a wave of failures, and whether one ended it.

use chrono::TimeDelta;

use crate::model::Basis;
use crate::resolve::blame::case::Case;
use crate::resolve::blame::episodes::Punctuality;
use crate::resolve::blame::record::{ANSWER_WITHIN, Record};
use crate::resolve::blame::repairs::Fit;
use crate::resolve::blame::suspects::Suspects;
use crate::resolve::blame::symptom::Nature;
use crate::resolve::repository::Commit;

/// Without build history, a fix is awaited this long before its absence counts.
const FIX_AWAITED: TimeDelta = TimeDelta::hours(24);
/// Builders that passed the first suspects *dissent*. This many punctual ones show by themselves that
/// no commit began the failure. Of others it takes this many, and no possible fix.
const DISSENT_NEEDED: usize = 2;

/// What a wave is.
pub enum Finding {
    Outage(Basis),
    /// One commit could have begun it, but none seems to have ended it.
    Unrepaired,
    Nothing,
}

/// How a wave ended.
enum End {
    /// Build history shows the passes, with no possible fix.
    WithNoFix,
    /// No pass is known, and no possible fix has come.
    Unanswered,
    Unknown,
}

/// `firsts` has each builder's first case.
pub fn compare<'a>(
    firsts: &[&Case<'a>],
    record: &Record<'a>,
    builders: &Punctuality<'a>,
) -> Finding {
    let onsets = Vec::from_iter(
        firsts.iter().copied().filter(|case| case.build.turned_red() && !range(case).is_empty()),
    );
    let timely = Vec::from_iter(
        onsets.iter().copied().filter(|case| !builders.late.contains(case.builder())),
    );
    let Some(earliest) =
        onsets.iter().min_by_key(|case| range(case).last().map(|commit| commit.id))
    else {
        return Finding::Nothing;
    };
    let (mut suspects, mut dissent, mut punctual) = (range(earliest), 0, 0);
    for case in &timely {
        if range(case).overlaps(range(earliest)) {
            suspects = suspects.narrowed_to(range(case));
        } else {
            dissent += 1;
            punctual += usize::from(builders.punctual.contains(case.builder()));
        }
    }
    let on_different_revisions = Finding::Outage(Basis::DifferentRevisions);
    if punctual >= DISSENT_NEEDED {
        return on_different_revisions;
    }
    match end(&timely, earliest, suspects, record) {
        End::Unknown => Finding::Nothing,
        _ if dissent >= DISSENT_NEEDED || punctual > 0 => on_different_revisions,
        End::WithNoFix if dissent > 0 => on_different_revisions,
        End::WithNoFix if earliest.is_out_of_reach_of_all(suspects) => {
            Finding::Outage(Basis::NoRepair)
        }
        End::Unanswered if dissent > 0 => Finding::Unrepaired,
        // A build error that one commit fits nearly always comes of the source.
        _ if earliest.symptom.nature == Nature::BuildError => Finding::Nothing,
        End::Unanswered if onsets.iter().all(|case| case.red_again_at.is_none()) => {
            Finding::Nothing
        }
        End::WithNoFix | End::Unanswered => Finding::Unrepaired,
    }
}

/// `timely` are the cases that turned builders red that aren't late, and `suspects` are those that the earliest leaves.
fn end<'a>(
    timely: &[&Case<'a>],
    earliest: &Case<'a>,
    suspects: Suspects<'a>,
    record: &Record<'a>,
) -> End {
    let Record { main, repairs, recoveries, now, .. } = record;
    let may_fix = |commit: &Commit| repairs.fit(commit, suspects, Some(earliest)) != Fit::None;
    let mut mendings =
        Vec::from_iter(timely.iter().filter_map(|case| recoveries[case.position].mending));
    if mendings.len() > 1 {
        // A builder can stay red for another reason, so the first half to pass have to have the fix.
        mendings.sort_by_key(|own| own.last().map(|commit| commit.id));
        mendings.truncate(mendings.len().div_ceil(2));
        return if mendings.into_iter().flatten().any(may_fix) {
            End::Unknown
        } else {
            End::WithNoFix
        };
    }
    let Some((landed, now)) = suspects.last().and_then(|commit| commit.landed).zip(*now) else {
        return End::Unknown;
    };
    // A builder that turned red again must have passed before.
    let over_by = timely.iter().filter_map(|case| case.red_again_at).min();
    let end = over_by.unwrap_or(now).min(landed + ANSWER_WITHIN);
    let since = main.commits.gained(main.commits.count_at(landed)..main.commits.count_at(end));
    let has_waited = over_by.is_some() || now - landed >= FIX_AWAITED;
    if has_waited && !since.iter().any(may_fix) { End::Unanswered } else { End::Unknown }
}

/// The commits that could have turned the builder red.
fn range<'a>(case: &Case<'a>) -> Suspects<'a> {
    case.since_pass.unwrap_or(case.suspects)
}
