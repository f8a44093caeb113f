//! The rows of `failures`, `incidents` and `outages` as sheets, each with the columns that people see.

use polars::prelude::{DataFrame, PolarsResult};

use super::cells::short_commit;
use super::terminal::Layout;
use crate::model::{Failure, Incident, Outage};
use crate::stats::statistic::{BUILDERS, BYSTANDERS, FAILURES, FIRST_SEEN, LAST_SEEN};
use crate::stats::{Format, Heading, Sheet, Typed, field, headings};

pub const CAUSE: Typed<String> = Typed::new(
    Heading::new("cause", Format::Words)
        .described("Cause", "The failing test or file, and the error."),
);
pub const CULPRIT: Typed<Option<String>> =
    Typed::new(Heading::new("culprit", Format::Words).described(
        "Culprit",
        "The PR, commit or patch that caused the breakage, where the evidence names one.",
    ));
/// An incident lists its bystanders, and a statistic counts them.
pub const BYSTANDER_LIST: Heading = Heading { format: Format::Length, ..BYSTANDERS.heading };
const NO_CAUSE: &str = "(the excerpt shows none)";

pub fn failures(rows: &DataFrame) -> PolarsResult<(Sheet, Layout)> {
    let url = field!(Failure.url, Link).heading;
    let [time, pr, id] = [
        field!(Failure.time, Minute).heading,
        field!(Failure.pr, Pr).heading,
        field!(Failure.failure_id, Id).heading,
    ];
    let declared =
        headings![time, pr, id, url, field!(Failure.culprit_pr, Pr), field!(Failure.signature, Id)];
    let mut sheet = Sheet::of_table::<Failure>(rows, &declared)?;
    let names_only_authors = !sheet.knows(pr) && sheet.knows(field!(Failure.pr_author));
    let told = if names_only_authors { field!(Failure.pr_author).heading } else { pr };
    let needed = headings![time, field!(Failure.builder), told, field!(Failure.verdict)];
    let parts = headings![field!(Failure.test), field!(Failure.file), field!(Failure.message)];
    let causes = Vec::from_iter(sheet.select(&parts)?.lines()?.iter().map(|line| {
        let place = line.get(field!(Failure.test)).or(line.get(field!(Failure.file)));
        cause(place, line.get(field!(Failure.message)), NO_CAUSE)
    }));
    sheet.set(CAUSE, &causes)?;
    // A failure with no link is explained by its id.
    let lacks_links = sheet.cells(field!(Failure.url))?.contains(&None);
    let mut below = headings![CAUSE];
    below.extend((!lacks_links || sheet.knows(url)).then_some(url));
    below.extend(lacks_links.then_some(id));
    Ok((
        sheet,
        Layout {
            columns: [needed.clone(), below.clone()].concat(),
            needed,
            below,
            ..Layout::default()
        },
    ))
}

pub fn incidents(rows: &DataFrame) -> PolarsResult<(Sheet, Layout)> {
    let [id, state, hours] = [
        field!(Incident.incident_id, Id).heading,
        field!(Incident.state).heading,
        field!(Incident.hours_broken, Hours).heading,
    ];
    let declared = headings![
        id,
        FIRST_SEEN,
        LAST_SEEN,
        BYSTANDER_LIST,
        field!(Incident.pr, Pr),
        field!(Incident.url, Link),
    ];
    let mut sheet = Sheet::of_table::<Incident>(rows, &declared)?;
    let (mut causes, mut culprits) = (Vec::new(), Vec::new());
    for line in sheet.lines()? {
        let place = line.get(field!(Incident.test)).or(line.get(field!(Incident.file)));
        let none = if line.get(FAILURES) == 0 { "(only a person linked it)" } else { NO_CAUSE };
        causes.push(cause(place, line.get(field!(Incident.message)), none));
        let pr = line.get(field!(Incident.pr)).map(|pr| format!("#{pr}"));
        let commit = line.get(field!(Incident.commit)).as_deref().map(short_commit);
        let patch = line.get(field!(Incident.culprit_source)).map(|_| "a patch".to_owned());
        culprits.push(pr.or(commit).or(patch));
    }
    sheet.set(CAUSE, &causes)?;
    sheet.set(CULPRIT, &culprits)?;
    let layout = Layout {
        columns: headings![
            id,
            FIRST_SEEN,
            CULPRIT,
            field!(Incident.author),
            FAILURES,
            BUILDERS,
            BYSTANDER_LIST,
            state,
            field!(Incident.ended_by),
            hours,
            CAUSE,
        ],
        needed: headings![id, FIRST_SEEN, CULPRIT, FAILURES, BYSTANDER_LIST, state, hours],
        below: headings![CAUSE],
        ..Layout::default()
    };
    Ok((sheet, layout))
}

pub fn outages(rows: &DataFrame) -> PolarsResult<(Sheet, Layout)> {
    let [id, scope, worker, state] = [
        field!(Outage.outage_id, Id).heading,
        field!(Outage.scope).heading,
        field!(Outage.worker).heading,
        field!(Outage.state).heading,
    ];
    let declared = headings![id, FIRST_SEEN, LAST_SEEN, field!(Outage.url, Link)];
    let mut sheet = Sheet::of_table::<Outage>(rows, &declared)?;
    let causes = Vec::from_iter(sheet.lines()?.iter().map(|line| {
        let none = if line.get(FAILURES) == 0 { "(only build history shows it)" } else { NO_CAUSE };
        cause(line.get(field!(Outage.test)), line.get(field!(Outage.message)), none)
    }));
    sheet.set(CAUSE, &causes)?;
    let layout = Layout {
        columns: headings![
            id,
            FIRST_SEEN,
            LAST_SEEN,
            scope,
            worker,
            FAILURES,
            BUILDERS,
            field!(Outage.notified_prs),
            state,
            CAUSE,
        ],
        needed: headings![id, FIRST_SEEN, scope, worker, FAILURES, state],
        below: headings![CAUSE],
        ..Layout::default()
    };
    Ok((sheet, layout))
}

/// `none` stands in where the log shows neither part.
fn cause(place: Option<String>, message: Option<String>, none: &str) -> String {
    let parts = Vec::from_iter(place.into_iter().chain(message));
    if parts.is_empty() { none.to_owned() } else { parts.join(": ") }
}
