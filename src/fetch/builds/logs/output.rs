//! Reads one log from the server as a stream, without its secrets, and makes excerpts of it.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::diagnose::{Excerpter, GAP, Rules};
use crate::fetch::builds::api::{Api, PART_LIMIT, Part, SHRINK};
use crate::model::{pack, unpack};
use crate::secrets;
use crate::text::regex;

const LINES_A_REQUEST: u64 = 20_000;
/// Past this many bytes of a log, only its last lines are read.
const READ_LIMIT: usize = 256 << 20;
const LAST_LINES: u64 = 1000;
/// No rule looks further into a line.
const LINE_BYTES: usize = 4096;

#[derive(Deserialize)]
pub struct Log {
    logid: u64,
    pub name: String,
    /// `s` for a command's streams, `t` for text, and `d` once it is deleted.
    #[serde(rename = "type")]
    pub kind: String,
    num_lines: u64,
}

/// A stretch of a log. An annotated script starts one with each `@@@BUILD_STEP name@@@`.
#[derive(Default)]
pub struct Section {
    pub name: Option<String>,
    pub has_failed: bool,
    pub has_warned: bool,
    /// Its lines, compressed a part at a time. Which of them matter is known only at the end.
    parts: Vec<Box<[u8]>>,
    lines: i64,
}

pub struct Excerpt<'a> {
    pub text: String,
    pub has_reason: bool,
    /// The section with the first cause, or else the last.
    pub section: Option<&'a Section>,
}

/// `None` if the server can't find the log, or sends nothing of it.
pub fn read(
    api: &Api<'_>,
    log: &Log,
    filter: &mut secrets::Filter,
) -> Result<Option<Vec<Section>>> {
    let mut sections = vec![Section::default()];
    let (mut offset, mut count, mut bytes) = (0, LINES_A_REQUEST, 0);
    let mut is_in_environment = false;
    while offset < log.num_lines {
        let content = match api.log_part(log.logid, offset, count)? {
            Part::Lines(content) if !content.is_empty() => content,
            Part::Lines(_) if offset > 0 => break,
            Part::Lines(_) | Part::NotFound => return Ok(None),
            Part::Cut => {
                ensure!(count > 1, "{}: the answer about log {} is cut", api.server, log.logid);
                count = count.div_ceil(SHRINK.into());
                continue;
            }
        };
        for line in content.split_terminator('\n') {
            offset += 1;
            if log.kind == "s" {
                push_stream_line(line, &mut is_in_environment, filter);
            } else {
                filter.push(line);
            }
        }
        if content.len() as u64 <= PART_LIMIT / u64::from(SHRINK) {
            count = LINES_A_REQUEST.min(2 * count);
        }
        bytes += content.len();
        if bytes > READ_LIMIT && offset + LAST_LINES < log.num_lines {
            filter.push(GAP.trim_end());
            offset = log.num_lines - LAST_LINES;
        }
        add_lines(&mut sections, filter.take())?;
    }
    add_lines(&mut sections, filter.finish())?;
    Ok(Some(sections))
}

/// Passes on a line that starts with the letter of its stream. Buildbot's own lines, with `h`, list
/// the environment, so they are dropped unless they say how the command ended.
fn push_stream_line(line: &str, is_in_environment: &mut bool, filter: &mut secrets::Filter) {
    let (stream, text) = line.split_at_checked(1).unwrap_or(("", line));
    let ending =
        regex!("^(?:program finished with exit code|process killed by signal|command timed out:) ");
    if stream != "h" || ending.is_match(text) {
        *is_in_environment = false;
        filter.push(text);
    } else if text == " environment:" || text.starts_with(" using PTY: ") {
        *is_in_environment = text == " environment:";
    } else if *is_in_environment {
        filter.learn(text);
    }
}

fn add_lines(sections: &mut Vec<Section>, lines: Vec<String>) -> Result<()> {
    for run in lines.chunk_by(|_, next| section_name(next).is_none()) {
        if let Some(name) = section_name(&run[0]) {
            sections.push(Section { name: Some(name.to_owned()), ..Section::default() });
        }
        let Some(section) = sections.last_mut() else { continue };
        let mut text = String::new();
        for line in run {
            let failure =
                regex!("^@@@(?:STEP_FAILURE|STEP_EXCEPTION|BUILD_FAILED|BUILD_EXCEPTION)@@@");
            section.has_failed |= failure.is_match(line);
            section.has_warned |= regex!("^@@@(?:STEP|BUILD)_WARNINGS@@@").is_match(line);
            text.extend([&line[..line.floor_char_boundary(LINE_BYTES)], "\n"]);
        }
        section.lines += run.len() as i64;
        section.parts.push(pack(&text)?.into());
    }
    Ok(())
}

fn section_name(line: &str) -> Option<&str> {
    let name = line.strip_prefix("@@@BUILD_STEP")?.strip_prefix([' ', '@'])?;
    Some(name.trim_end().strip_suffix("@@@")?.trim())
}

/// The lines around the causes in these sections, and their end, in at most `limit` bytes.
pub fn excerpt<'a>(sections: &[&'a Section], rules: &Rules, limit: usize) -> Result<Excerpt<'a>> {
    let mut excerpter = Excerpter::new(rules);
    each_line(sections, |line| excerpter.push(line))?;
    let choice = excerpter.finish(limit);
    let (mut text, mut number, mut last_kept) = (String::new(), 0, 0);
    each_line(sections, |line| {
        number += 1;
        if choice.lines.contains(&number) {
            text.extend([if number > last_kept + 1 { GAP } else { "" }, line, "\n"]);
            last_kept = number;
        }
    })?;
    let cause = choice.diagnosis.causes.first().and_then(|cause| cause.log_line);
    let mut lines_so_far = 0;
    let section = sections.iter().copied().find(|section| {
        lines_so_far += section.lines;
        cause.unwrap_or(number) <= lines_so_far
    });
    Ok(Excerpt { text, has_reason: choice.diagnosis.has_reason, section })
}

fn each_line(sections: &[&Section], mut take: impl FnMut(&str)) -> Result<()> {
    for part in sections.iter().flat_map(|section| &section.parts) {
        unpack(part)?.split_terminator('\n').for_each(&mut take);
    }
    Ok(())
}
