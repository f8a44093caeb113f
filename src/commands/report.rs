//! `buildsift report`: writes the page.

use anyhow::Result;

use super::Done;
use super::source::{Source, check_filters, warn_of_filters};
use crate::cli::Report;
use crate::files::name_of;
use crate::model::Problem;
use crate::model::{Failure, PremergeResult, PullRequest};
use crate::report::{self, Data};
use crate::stats::keys::Table;
use crate::stats::selection::use_pseudonyms;
use crate::stats::{Frames, PULL_REQUEST_COLUMNS};
use crate::ui;

pub fn run(mut args: Report) -> Result<Done> {
    check_filters(&args.filters, Table::Failures)?;
    super::source::check_destination(Some(&args.output), &args.inputs)?;
    let read = |source: &Source| {
        Ok(Data {
            frames: Frames {
                failures: source.frame::<Failure>(None)?,
                pull_requests: source.frame::<PullRequest>(Some(PULL_REQUEST_COLUMNS))?,
            },
            premerge: source.frame::<PremergeResult>(None)?,
            problems: source.frame::<Problem>(None)?,
            manifest: source.manifest().clone(),
        })
    };
    let Some((mut data, done)) = Source::with(&args.inputs, read)? else {
        return Ok(Done::Nothing);
    };
    let Frames { failures, pull_requests } = &mut data.frames;
    if args.pseudonyms {
        use_pseudonyms(pull_requests, &mut [failures, &mut data.premerge], &mut args.filters)?;
    }
    warn_of_filters(
        &args.filters,
        &[(failures, Table::Failures), (pull_requests, Table::PullRequests)],
    )?;
    ui::deliver(
        report::render(&data, &args.filters, args.pseudonyms)?.as_bytes(),
        Some(&args.output),
    )?;
    ui::note(&format!("wrote {}", name_of(&args.output)));
    Ok(done)
}
