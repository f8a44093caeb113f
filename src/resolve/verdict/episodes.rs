//! Groups reports in two steps. A *hit* is one failure on one PR, and an *episode* is a series of
//! hits of the same failure on PRs that merged close together.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::acts::Act;
use super::rulings::Ruling;
use crate::llvm::{builder_family, site_of};
use crate::model::time::dated_first;
use crate::model::{Time, Verdict};
use crate::resolve::reports::{Class, Report};
use crate::text::regex;

/// A longer pause ends an episode. This is long enough to span a weekend.
const PAUSE: TimeDelta = TimeDelta::hours(72);
/// An episode lasts at most this long, since main is never left broken for longer.
const LONGEST_BREAKAGE: TimeDelta = TimeDelta::days(10);
/// A PR with no commit mail is assumed to have merged at most this long before its first report.
const LONGEST_DELAY: TimeDelta = TimeDelta::hours(12);

/// One failure on one PR, with the reports of all builders. Each direct mail is a hit of its own.
pub struct Hit<'r, 'a> {
    /// With their positions among all the reports, in time order.
    pub reports: Vec<(usize, &'r Report<'a>)>,
    /// When the PR merged, or else its first report came.
    pub time: Option<Time>,
    pub builders: usize,
    /// For each independent builder, the time of its first report.
    pub independent: Vec<Option<Time>>,
    /// The PR changed the file or test that fails.
    pub is_direct: bool,
    /// The revert or fix of the PR that followed.
    pub act: Option<Act>,
    pub ruling: Option<Ruling>,
    marks: Vec<Mark<'a>>,
}

/// The PRs that drew one failure with no long pause between. The first hit is the suspect, or
/// *lead*.
pub struct Episode<'r, 'a> {
    pub hits: Vec<Hit<'r, 'a>>,
    /// The first ruling on any of them that names a culprit.
    pub ruling: Option<Ruling>,
    last_report: Option<Time>,
}

/// A feature by which two reports can be matched as one failure. Signatures alone are not enough,
/// since compilers word an error differently, and it is chance which broken file or test fails
/// first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mark<'a> {
    Signature(&'a str),
    Test(&'a str),
    Line(&'a str, i64),
    /// The name that an error is about, or an assertion's words.
    Subject(&'a str),
    /// The rule of a timeout or a machine fault. It joins only the reports on one PR.
    Rule(&'a str),
}

/// `acts` and `rulings` have an item for each report.
pub fn find<'r, 'a>(
    reports: &'r [Report<'a>],
    acts: &[Option<Act>],
    rulings: &[Option<Ruling>],
) -> Vec<Episode<'r, 'a>> {
    let mut hits = hits(reports, acts, rulings);
    hits.sort_by_key(|hit| dated_first(hit.time));
    let mut episodes: Vec<Episode> = Vec::new();
    let mut latest: HashMap<Mark<'a>, usize> = HashMap::default();
    for hit in hits {
        let open = hit.marks.iter().find_map(|mark| {
            let index = *latest.get(mark)?;
            episodes[index].takes(&hit, mark).then_some(index)
        });
        // A report from a builder that was already red can join an episode, but can't start one.
        if hit.first().failure.is_green_to_red() {
            let marks = hit.marks.iter().filter(|mark| !matches!(mark, Mark::Rule(_)));
            latest.extend(marks.map(|mark| (*mark, open.unwrap_or(episodes.len()))));
        }
        match open {
            Some(index) => episodes[index].add(hit),
            None => episodes.push(Episode {
                last_report: hit.last_report(),
                ruling: hit.named(),
                hits: vec![hit],
            }),
        }
    }
    episodes
}

fn hits<'r, 'a>(
    reports: &'r [Report<'a>],
    acts: &[Option<Act>],
    rulings: &[Option<Ruling>],
) -> Vec<Hit<'r, 'a>> {
    let common = common_assertions(reports);
    let mut groups: Vec<Vec<(usize, &Report<'a>)>> = Vec::new();
    let mut by_mark: HashMap<(i64, Mark<'a>), usize> = HashMap::default();
    for (position, report) in reports.iter().enumerate().filter(|(_, report)| report.was_sent()) {
        let marks = marks(report, &common).into_iter();
        let keys = Vec::from_iter(marks.filter_map(|mark| Some((report.failure.pr?, mark))));
        let index = keys.iter().find_map(|key| by_mark.get(key).copied()).unwrap_or(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push((position, report));
        by_mark.extend(keys.into_iter().map(|key| (key, index)));
    }
    let hit = |reports: Vec<(usize, &'r Report<'a>)>| {
        let all = || reports.iter().map(|(_, report)| *report);
        let ruling = reports
            .iter()
            .filter_map(|(position, _)| rulings[*position])
            .max_by_key(Ruling::is_correction);
        let is_cleared = ruling.is_some_and(|ruling| ruling.verdict != Verdict::Related);
        Hit {
            time: reports[0].1.merged_at().or(reports[0].1.failure.time),
            builders: all().map(Report::builder).collect::<HashSet<_>>().len(),
            independent: independent(all()),
            is_direct: all().any(Report::changed_what_fails),
            act: reports
                .iter()
                .filter_map(|(position, _)| acts[*position])
                .max_by_key(|act| act.names_failure)
                .filter(|_| !is_cleared),
            ruling,
            marks: all().flat_map(|report| marks(report, &common)).collect(),
            reports,
        }
    };
    groups.into_iter().map(hit).collect()
}

/// The time at which each independent builder first reported. Builders are not independent if their
/// names start alike, or if they run at one site on one platform.
pub fn independent<'r, 'a: 'r>(reports: impl Iterator<Item = &'r Report<'a>>) -> Vec<Option<Time>> {
    let (mut families, mut sites, mut times) = (HashSet::default(), HashSet::default(), Vec::new());
    for Report { failure, .. } in reports {
        families.insert(builder_family(&failure.builder));
        sites.insert((
            site_of(failure.worker.as_ref().unwrap_or(&failure.builder)),
            &failure.arch,
            &failure.os,
        ));
        times.resize(families.len().min(sites.len()), failure.time);
    }
    times
}

fn marks<'a>(report: &Report<'a>, common_assertions: &HashSet<&str>) -> Vec<Mark<'a>> {
    let cause = report.cause;
    let Some(signature) = report.signature() else {
        return match report.class {
            Class::Timeout => vec![Mark::Rule("timeout")],
            Class::Machine => vec![Mark::Rule(&cause.rule)],
            _ => Vec::new(),
        };
    };
    let mut marks = vec![Mark::Signature(signature)];
    marks.extend(cause.test.as_deref().map(Mark::Test));
    marks.extend(
        report.assertion().filter(|words| !common_assertions.contains(words)).map(Mark::Subject),
    );
    if report.class == Class::BuildError {
        let others = report.errors.iter().filter_map(|error| error.signature.as_deref());
        marks.extend(others.map(Mark::Signature));
        marks.extend(
            cause.file.as_deref().zip(cause.line).map(|(file, line)| Mark::Line(file, line)),
        );
        // Short names, such as those of variables and common types, are in many errors.
        let name = regex!(r"[`'‘?]([A-Za-z_][A-Za-z0-9_:]{9,})")
            .captures(cause.message.as_deref().unwrap_or_default());
        marks.extend(name.and_then(|name| name.get(1)).map(|name| Mark::Subject(name.as_str())));
    }
    marks
}

/// The assertions that keep firing for longer than any breakage lasts. They have many causes, so
/// they can't match reports.
fn common_assertions<'a>(reports: &[Report<'a>]) -> HashSet<&'a str> {
    let (mut first_seen, mut common) = (HashMap::default(), HashSet::default());
    for (words, time) in reports
        .iter()
        .filter(|report| report.was_sent())
        .filter_map(|report| report.assertion().zip(report.failure.time))
    {
        if time - *first_seen.entry(words).or_insert(time) > LONGEST_BREAKAGE {
            common.insert(words);
        }
    }
    common
}

impl<'r, 'a> Hit<'r, 'a> {
    pub fn first(&self) -> &'r Report<'a> {
        self.reports[0].1
    }

    fn last_report(&self) -> Option<Time> {
        self.reports.iter().map(|(_, report)| report.failure.time).fold(self.time, Option::max)
    }

    /// Whether the failure is tied to this PR by independent builders, a repair, a changed file or
    /// a ruling.
    pub fn stands_out(&self) -> bool {
        let by_itself = self.independent.len() > 1 || self.act.is_some() || self.is_direct;
        self.ruling.map_or(by_itself, |ruling| ruling.culprit.is_some())
    }

    /// Its ruling, if that names a culprit.
    fn named(&self) -> Option<Ruling> {
        self.ruling.filter(|ruling| ruling.culprit.is_some())
    }

    pub fn surely_follows(&self, other: &Hit<'_, '_>) -> bool {
        let earliest = self.first().merged_at().or(self.time.map(|time| time - LONGEST_DELAY));
        earliest.zip(other.time).is_some_and(|(own, other)| own > other)
    }

    /// How strongly the hit alone points at its PR.
    pub fn suspicion(&self) -> impl Ord + use<> {
        let is_possible = self.first().pull_request.is_some() && !self.first().is_out_of_reach();
        (self.act.is_some(), self.is_direct, is_possible, self.independent.len())
    }
}

impl<'r, 'a> Episode<'r, 'a> {
    pub fn lead(&self) -> &Hit<'r, 'a> {
        &self.hits[0]
    }

    /// Whether these reports alone show that the source was broken.
    pub fn is_breakage(&self) -> bool {
        self.lead().first().class == Class::BuildError || self.lead().stands_out()
    }

    /// Whether a later hit that shares `mark` continues this episode.
    fn takes(&self, hit: &Hit<'_, '_>, mark: &Mark<'_>) -> bool {
        let lead = self.lead();
        let is_exact = matches!(mark, Mark::Signature(_));
        let is_build_error = lead.first().class == Class::BuildError;
        let since =
            |earlier: Option<Time>| hit.time.zip(earlier).map(|(time, earlier)| time - earlier);
        if since(self.last_report) > Some(PAUSE) || since(lead.time) > Some(LONGEST_BREAKAGE) {
            return false;
        }
        let known = self.ruling.and_then(|ruling| ruling.culprit);
        if let Some(culprit) = hit.named().and_then(|ruling| ruling.culprit) {
            let is_its_own =
                known.map(|known| known.pr).or(lead.first().failure.pr) == Some(culprit.pr);
            let may_be_its = known.is_none()
                && lead.act.is_none()
                && self.is_breakage()
                && culprit.merged_at <= lead.time;
            return is_its_own || may_be_its;
        }
        if !hit.surely_follows(lead) {
            return is_exact || is_build_error;
        }
        let is_after = |end: Option<Time>| since(end) >= Some(TimeDelta::zero());
        let is_reverted = is_after(
            known.map_or(lead.first().pull_request.and_then(|row| row.reverted_at), |known| {
                known.reverted_at
            }),
        );
        let is_reland = hit.first().pull_request.is_some_and(|row| !row.relands.is_empty());
        let brings_it_back =
            is_reland && (is_build_error || hit.first().family == lead.first().family);
        // A later PR can really break a test that had just flaked, or had just been repaired.
        let may_be_over = is_after(lead.act.and_then(|act| act.time)) || !self.is_breakage();
        let breaks_it_anew = hit.stands_out() && (may_be_over || !(is_exact || is_build_error));
        (is_exact || self.is_breakage()) && !is_reverted && !brings_it_back && !breaks_it_anew
    }

    fn add(&mut self, hit: Hit<'r, 'a>) {
        self.last_report = self.last_report.max(hit.last_report());
        self.ruling = self.ruling.or(hit.named());
        let takes_lead =
            !hit.surely_follows(self.lead()) && hit.suspicion() > self.lead().suspicion();
        self.hits.push(hit);
        if takes_lead {
            let last = self.hits.len() - 1;
            self.hits.swap(0, last);
        }
    }
}
