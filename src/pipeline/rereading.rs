//! When a user's bots change, the archives that were read under others hold mail that was passed over.

use std::fs::File;

use rayon::prelude::*;

use crate::bots::entries::Entries;
use crate::dataset::Manifest;
use crate::facts::{Facts, Input, MessageKind};
use crate::input::discover::{Archive, origin_of};
use crate::input::fingerprint::Fingerprint;
use crate::text::counted;
use crate::ui;

const ARCHIVES_NAMED: usize = 10;

/// Marks those inputs, and adds the ones that still lie unchanged in their places to `archives`.
pub fn plan(facts: &mut Facts, entries: &Entries, archives: &mut Vec<Archive>) {
    let selectors = entries.selectors();
    for input in facts.inputs.values_mut() {
        let lacks_one = selectors.iter().any(|own| !input.bots.contains(own));
        // What an entry took before it was removed may be another kind of mail now.
        let has_taken_more = input.bots != selectors && input.tally.count(MessageKind::BotMail) > 0;
        input.has_other_bots = input.tally.messages() > 0 && (lacks_one || has_taken_more);
    }
    let mut inputs = Vec::from_iter(facts.each_input().filter(|input| input.has_other_bots));
    if inputs.is_empty() {
        return;
    }
    let given: foldhash::HashSet<_> =
        archives.iter().map(|archive| origin_of(&archive.path).location).collect();
    inputs.retain(|input| !given.contains(&input.origin.location));
    let found: Vec<Archive> = inputs.into_par_iter().filter_map(still_there).collect();
    if !found.is_empty() {
        ui::note(&format!(
            "the bots have changed; reading {} again",
            counted(found.len(), "archive")
        ));
    }
    archives.extend(found);
}

/// A file that has changed is left alone, since it would bring in mail that the user didn't give.
fn still_there(input: &Input) -> Option<Archive> {
    let path = input.origin.location.as_ref().filter(|path| path.is_file())?;
    let is_unchanged = Fingerprint::of(File::open(path).ok()?).ok()?.hash() == input.hash;
    is_unchanged.then(|| Archive::again(path, input))
}

/// Names the archives that could not be read again.
pub fn warn(manifest: &Manifest, dataset: &str) {
    let count = manifest.inputs_with_other_bots;
    if count == 0 {
        return;
    }
    let listed = manifest.inputs.iter().filter(|input| input.has_other_bots);
    let mut names = Vec::from_iter(listed.take(ARCHIVES_NAMED).map(|input| input.path.clone()));
    if count > names.len() {
        names.push(format!("and {} more, which manifest.json marks", count - names.len()));
    }
    ui::warn(&format!(
        "the bots have changed, so their reports are missing from {} that must be read again: {}; run `buildsift mine {dataset} ARCHIVES -o {dataset}`",
        counted(count, "archive"),
        names.join(", ")
    ));
}
