//! Joins each build that a person linked to its report, its builder and its incident.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use crate::bots::{build_address, links};
use crate::facts::Link;
use crate::model::time::dated_first;
use crate::model::{Failure, Incident, Mention};
use crate::resolve::builds::History;
use crate::resolve::coverage::OddDates;
use crate::resolve::repository::Main;
use crate::text::mangling;

/// If a link and a report are further apart than this, they are about different builds with one
/// number.
const LINKED_WITHIN: TimeDelta = TimeDelta::days(90);

/// In time order. `links` give each failed build as its report does.
pub fn all(
    mut links: Vec<Link>,
    main: &Main,
    failures: &[Failure],
    incidents: &[Incident],
    history: &History,
    odd_dates: &OddDates,
) -> Vec<Mention> {
    if links.is_empty() {
        return Vec::new();
    }
    let mut reported: HashMap<String, Vec<&Failure>> = HashMap::default();
    for failure in failures {
        if let Some(url) = &failure.url {
            reported.entry(build_address(url)).or_default().push(failure);
        }
    }
    let names = builder_names(failures, history);
    let of_culprit: HashMap<i64, &String> =
        incidents.iter().filter_map(|row| Some((row.pr?, &row.incident_id))).collect();
    let of_commit: HashMap<&String, &String> =
        incidents.iter().filter_map(|row| Some((row.commit.as_ref()?, &row.incident_id))).collect();
    let of_end: HashMap<&String, &String> = incidents
        .iter()
        .filter_map(|row| Some((row.end_commit.as_ref()?, &row.incident_id)))
        .collect();

    // A message on two lists can be mangled in two ways, and an edited comment repeats its words.
    links.sort_by_cached_key(|link| (dated_first(link.time), mangling(&link.text), link.clone()));
    let (mut sent, mut said) = (HashSet::default(), HashSet::default());
    let mut mentions = Vec::new();
    for Link { time, place, pr, commit, author, url, text } in &links {
        let (address, row) =
            (build_address(url), commit.as_ref().and_then(|hash| main.commits.named(hash)));
        let by = (place, pr, commit, author.as_ref().filter(|_| commit.is_none()), address.clone());
        let is_copy = !sent.insert((by.clone(), time.filter(|_| commit.is_none())))
            || !said.insert((by, text));
        // A backport repeats the message of its original.
        if is_copy || row.is_some_and(|row| !row.on_main) {
            continue;
        }
        let (time, pr) = (odd_dates.believed(*time), pr.or(row.and_then(|row| row.pr_number())));
        let distance =
            |failure: &&&Failure| time.zip(failure.time).map(|(own, other)| (own - other).abs());
        let nearest = reported.get(&address).into_iter().flatten().min_by_key(distance);
        let failure = nearest.filter(|failure| distance(failure) <= Some(LINKED_WITHIN));
        let merged_as = commit.as_ref().or(pr.and_then(|pr| main.commits.of_pr(pr)?.hash.as_ref()));
        let of_change = merged_as
            .and_then(|hash| of_end.get(hash).or(of_commit.get(hash)))
            .or(pr.and_then(|pr| of_culprit.get(&pr)));
        let known = names.get(links::builder_of(&address));
        let builder = failure.map(|failure| &failure.builder).or(known.copied().flatten());
        let (builder_id, build) = links::numbers(url);
        mentions.push(Mention {
            time,
            place: *place,
            pr,
            commit: commit.clone(),
            author: author.clone(),
            url: failure.and_then(|failure| failure.url.as_ref()).unwrap_or(url).clone(),
            builder_id: builder_id.or(failure.and_then(|failure| failure.builder_id)),
            build,
            builder: builder.cloned().or_else(|| links::builder_name(url)),
            failure_id: failure.map(|failure| failure.failure_id.clone()),
            text: text.clone(),
            incident_id: failure
                .map_or(of_change.copied(), |failure| failure.incident_id.as_ref())
                .cloned(),
        });
    }
    mentions
}

/// Each builder's name by its address, or `None` where that address has had several.
fn builder_names<'a>(
    failures: &'a [Failure],
    history: &'a History,
) -> HashMap<String, Option<&'a String>> {
    let reported =
        failures.iter().filter_map(|failure| Some((failure.url.clone()?, &failure.builder)));
    let built = history.by_builder().map(|run| (run[0].url(), &run[0].builder.name));
    let mut names = HashMap::default();
    for (url, name) in reported.chain(built) {
        let known =
            names.entry(links::builder_of(&build_address(&url)).to_owned()).or_insert(Some(name));
        *known = known.filter(|known| *known == name);
    }
    names
}
