//! An outage in plain words.

use crate::model::{Outage, OutageState};
use crate::text::counted;
use crate::views::outage_words::{culprit, reasons};
use crate::views::page::{Page, first_lines, when};
use crate::views::past::Sighting;

const FAILURES_SHOWN: usize = 10;

/// What it was, what shows that, how far it spread, and whether it is over.
pub fn lines(outage: &Outage) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", outage.outage_id, culprit(outage))];
    lines.extend(reasons(outage));
    lines.extend([spread(outage), period(outage)]);
    lines
}

/// The whole page of an outage that was asked about.
pub fn describe(page: &mut Page, outage: &Outage, failures: &[Sighting], causes: usize) {
    page.heading(&format!("Outage {}: {}", outage.outage_id, culprit(outage)));
    page.field("Link", outage.url.clone());
    page.field("Evidence", reasons(outage));
    page.field("When", [period(outage)]);
    page.field("Spread", [spread(outage)]);
    page.field("Builders", outage.builder_names.iter().cloned());
    page.field(
        "Causes",
        (causes > 1).then(|| format!("{causes} distinct ones, of which this is the commonest:")),
    );
    page.field("Test", outage.test.clone());
    page.field("Error", outage.message.clone());
    let line = |failure: &Sighting| {
        let pr = failure.pr.map(|pr| format!("  #{pr}")).unwrap_or_default();
        format!("{}  {}  {}{pr}", failure.builder, when(failure.time), failure.name())
    };
    let more =
        |rest| format!("and {rest} more; `buildsift list --outage {}` shows all", outage.outage_id);
    page.field("Failures", first_lines(failures.iter(), FAILURES_SHOWN, line, more));
}

fn spread(outage: &Outage) -> String {
    let builders = counted(outage.builders, "builder");
    if outage.failures == 0 {
        return format!("{builders}; only build history shows it, and nobody was told");
    }
    format!(
        "{} on {builders}, and {} notified",
        counted(outage.failures, "failure"),
        counted(outage.notified_prs, "PR")
    )
}

fn period(outage: &Outage) -> String {
    let state = match outage.state {
        OutageState::Open => "open: no recovery is known",
        OutageState::Recovered => "recovered",
        OutageState::Unknown => "it has not been seen lately, but no recovery is known",
    };
    format!("{} to {}; {state}", when(Some(outage.first_seen)), when(Some(outage.last_seen)))
}
