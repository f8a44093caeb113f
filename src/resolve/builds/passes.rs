//! Puts the failed builds of a bot that also tells of passes into red stretches.

use foldhash::HashMap;

use super::failed::{FailedBuilds, RedStretch};
use crate::bots::entries::Pass;
use crate::model::Time;

/// `failed` are in time order.
pub fn join(failed: &mut FailedBuilds, passes: &[(Pass, Time)]) {
    let mut by_builder: HashMap<(&str, &str), Vec<Time>> = HashMap::default();
    for (pass, time) in passes {
        by_builder.entry((&pass.bot, &pass.builder)).or_default().push(*time);
    }
    by_builder.values_mut().for_each(|times| times.sort_unstable());
    // A stretch is known by its builder, and by how many passes came before it.
    let mut firsts: HashMap<(String, String, usize), usize> = HashMap::default();
    for (position, build) in failed.iter_mut().enumerate() {
        let report = &build.report;
        let Some((bot, time)) = report.bot.as_ref().zip(build.time) else { continue };
        if !report.details().tells_of_passes {
            continue;
        }
        let times = by_builder.get(&(bot, &report.builder)).map_or(&[][..], Vec::as_slice);
        let before = times.partition_point(|pass| *pass < time);
        let first =
            *firsts.entry((bot.clone(), report.builder.clone(), before)).or_insert(position);
        build.stretch = Some(RedStretch {
            first,
            follows_pass: first == position && before > 0,
            passed_at: times.get(before).copied(),
        });
    }
}
