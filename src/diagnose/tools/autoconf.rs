//! A configure script tries many things that are meant to fail. Only its own error counts.

use crate::diagnose::block::{Line, Scope};
use crate::diagnose::cut::Cutter;
use crate::diagnose::rank::Turn;
use crate::text::regex;

const ERROR: &str = "configure: error:";

pub fn read<'a>(cut: &mut Cutter<'a>, line: Line<'a>) -> bool {
    let text = line.text;
    if cut.open.scope != Scope::Log {
        return false;
    }
    if regex!(r"^checking (?:for|whether|if|how|the|size) ").is_match(text) {
        cut.turn(line, Turn::NextCommand);
        // The error can come before the probe has ended its line.
        if let Some(start) = text.find(ERROR) {
            fail(cut, line.with_text(&text[start..]));
        }
    } else if is_record_of_probes(text) && cut.has_failed_before() {
        // Packagers print this record after a failure, and every failed probe is in it.
        cut.close();
        // make's lines for CMake's trial builds are part of the record.
        while cut.next_if(|next| !super::is_after_output(next) || next.contains("cmTC_")).is_some()
        {
        }
    } else if text.starts_with(ERROR) {
        fail(cut, line);
    } else {
        return false;
    }
    true
}

fn fail<'a>(cut: &mut Cutter<'a>, error: Line<'a>) {
    cut.fail_at(error);
    cut.open.keep(error);
}

/// The first line of autoconf's config.log, or the heading that `tail` gives that or its kin.
fn is_record_of_probes(line: &str) -> bool {
    regex!(concat!(
        r"^This file contains any messages produced by compilers",
        r"|^==> [^ ]*(?:config\.log|CMake(?:Cache\.txt|[A-Za-z]+\.log|ConfigureLog\.yaml)|meson-log\.txt) <==$"
    ))
    .is_match(line)
}
