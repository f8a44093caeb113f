//! What every view says of an outage's cause.

use crate::model::Outage;
use crate::text::counted;

/// `the bad worker w-2`, or `an outside cause`.
pub fn culprit(outage: &Outage) -> String {
    outage
        .worker
        .as_ref()
        .map_or("an outside cause".to_owned(), |name| format!("the bad worker {name}"))
}

/// What shows that no commit caused it.
pub fn reasons(outage: &Outage) -> Vec<String> {
    let mut reasons = vec![format!("{} ({})", outage.basis.in_words(), outage.basis)];
    if let Some((failed, builds)) = outage.failed_builds.zip(outage.builds) {
        let siblings = (outage.sibling_failed_builds.zip(outage.sibling_builds))
            .map(|(failed, builds)| format!(", and the other workers {failed} of {builds}"));
        reasons.push(format!(
            "meanwhile it failed {failed} of {}{}",
            counted(builds, "build"),
            siblings.unwrap_or_default()
        ));
    }
    reasons
}
