//! The two lines that open an explanation: was it this change, and what to do next.

use serde::Serialize;

use super::{Explanation, Group};
use crate::bots::links;
use crate::model::{
    Confidence, Ending, Evidence, Incident, Outage, OutageState, State, Verdict, named_enum,
};
use crate::resolve::Class;
use crate::text::counted;
use crate::views::cells::{culprit_of, short_commit};
use crate::views::page::when;

named_enum! {
    pub enum Action {
        Revert = "revert",
        Fix = "fix",
        Wait = "wait",
        TellOwner = "tell-owner",
        /// The input can't answer yet.
        Fetch = "fetch",
        Nothing = "nothing",
    }
}

#[derive(Serialize)]
pub struct Answer {
    /// The one that points most at the change. Null if no failure bears on it.
    pub verdict: Option<Verdict>,
    pub answer: String,
    pub action: Action,
    pub next_step: String,
}

type Step = (Action, String);

fn answer(verdict: Option<Verdict>, answer: String, (action, next_step): Step) -> Answer {
    Answer { verdict, answer, action, next_step }
}

fn nothing(reason: &str) -> Step {
    (Action::Nothing, format!("Nothing: {reason}."))
}

pub fn of(explanation: &Explanation) -> Answer {
    if let Some(outage) = &explanation.outage {
        let builder = outage.builder_names.first().map_or("its builder", String::as_str);
        let words = format!("No commit caused it: {}.", of_outage(outage));
        return answer(Some(Verdict::Unrelated), words, after_outage(outage, builder));
    }
    let with = |verdict| explanation.causes.iter().find(move |cause| cause.verdict == verdict);
    let is_about_change = explanation.change().is_some();
    let is_about_incident = !is_about_change && !explanation.is_selection;
    let caused = explanation.incidents.iter().find(|incident| explanation.caused(incident));
    // With no change in question, the answer is the culprit, if there is one.
    let named =
        explanation.incidents.iter().find(|own| !is_about_change && culprit_of(own).is_some());
    if let Some(incident) = named {
        of_culprit(explanation, incident)
    } else if let Some(incident) = explanation.incidents.first().filter(|_| is_about_incident) {
        without_culprit(incident)
    } else if let Some(cause) = with(Verdict::Related) {
        guilty(explanation, Some(cause), explanation.incident_of(cause))
    } else if caused.is_some() {
        guilty(explanation, None, caused)
    } else if let Some(cause) = with(Verdict::Unknown) {
        undecided(explanation, cause)
    } else if let Some(cleared) = cleared(explanation) {
        cleared
    } else {
        without_failures(explanation)
    }
}

/// The test or file that fails, or else the build.
fn what_fails(test: &Option<String>, file: &Option<String>) -> String {
    test.clone().or(file.clone()).unwrap_or("the build".to_owned())
}

/// At least one of `cause` and `incident` is given.
fn guilty(explanation: &Explanation, cause: Option<&Group>, incident: Option<&Incident>) -> Answer {
    let of_incident = || incident.map(|own| what_fails(&own.test, &own.file)).unwrap_or_default();
    let what = cause.map_or_else(of_incident, |cause| what_fails(&cause.test, &cause.file));
    let place = match (cause, incident) {
        (_, Some(incident)) if incident.builders > 1 => counted(incident.builders, "builder"),
        (Some(cause), _) if cause.builders() > 1 => counted(cause.builders(), "builder"),
        (Some(cause), _) => cause.reports[0].builder.clone(),
        (None, _) => {
            explanation.unnoticed.first().map_or("a builder".to_owned(), |own| own.builder.clone())
        }
    };
    let is_sure = cause.is_some_and(|cause| cause.confidence == Some(Confidence::Confirmed));
    let doubt = if is_sure { "" } else { " probably" };
    let Some(change) = explanation.change() else {
        let words = format!(
            "One of its commits{doubt} broke {what} on {place}, but the input doesn't show which."
        );
        let find = (
            Action::Revert,
            "Find the culprit among the suspects below, and revert it.".to_owned(),
        );
        return answer(Some(Verdict::Related), words, incident.and_then(if_over).unwrap_or(find));
    };
    let step = match (explanation.revert(), incident) {
        (Some(_), _) if explanation.is_relanded() => {
            nothing("it was reverted, and has been relanded")
        }
        (Some(revert), _) => {
            (Action::Fix, format!("Fix that, and then reland: {revert} has reverted it."))
        }
        (None, Some(incident)) if let Some(step) = if_over(incident) => step,
        (None, _) if explanation.is_only_reported() => (
            Action::Fix,
            "Fix it, unless that is done: the input has the bot's reports, and no later commits."
                .to_owned(),
        ),
        (None, _) => revert("it", explanation.hash(), &what, incident),
    };
    answer(Some(Verdict::Related), format!("Yes: {change}{doubt} broke {what} on {place}."), step)
}

/// A build or an incident that was asked about by itself, and whose culprit is known.
fn of_culprit(explanation: &Explanation, incident: &Incident) -> Answer {
    let (culprit, what) =
        (culprit_of(incident).unwrap_or_default(), what_fails(&incident.test, &incident.file));
    let step = if_over(incident)
        .unwrap_or_else(|| revert(&culprit, incident.commit.as_ref(), &what, Some(incident)));
    let verdict = explanation.causes.iter().map(|cause| cause.verdict).min();
    answer(verdict, format!("It was probably {culprit}, which broke {what}."), step)
}

fn without_culprit(incident: &Incident) -> Answer {
    let words =
        format!("Can't tell which commit broke {}.", what_fails(&incident.test, &incident.file));
    let find = format!(
        "Find the culprit from {}, and revert it if its builders are still red.",
        incident.url.as_deref().unwrap_or("its logs")
    );
    answer(Some(Verdict::Unknown), words, if_over(incident).unwrap_or((Action::Revert, find)))
}

fn revert(culprit: &str, hash: Option<&String>, what: &str, incident: Option<&Incident>) -> Step {
    let command =
        hash.map(|hash| format!(" (git revert {})", short_commit(hash))).unwrap_or_default();
    // Many fixes name nothing, so an old breakage may well be over.
    let condition = match incident.map(|incident| incident.state) {
        Some(State::Unknown) => " if its builders are still red, or fix it".to_owned(),
        _ => format!(", unless you can fix {what} right away"),
    };
    (Action::Revert, format!("Revert {culprit}{command}{condition}."))
}

fn if_over(incident: &Incident) -> Option<Step> {
    let commit = incident
        .end_commit
        .as_deref()
        .map_or("a commit".to_owned(), |hash| format!("commit {}", short_commit(hash)));
    match (incident.ended_by, incident.state) {
        (Some(Ending::Revert), _) => Some(nothing(&format!("{commit} has reverted the culprit"))),
        (Some(Ending::Fix), _) => Some(nothing(&format!("{commit} has fixed it"))),
        (None, State::Recovered) => Some(nothing("its builders have passed since")),
        (None, _) => None,
    }
}

fn undecided(explanation: &Explanation, cause: &Group) -> Answer {
    let has = |classes: &[Class]| cause.evidence.iter().any(|own| classes.contains(&own.class()));
    let has_others =
        cause.history.as_ref().is_some_and(|own| own.all.failures > cause.reports.len());
    let why = match (has(&[Class::Direct, Class::Lead]), has(&[Class::Clears, Class::Doubt])) {
        (true, true) => "the evidence points both ways",
        (true, false) => "there is a lead, but nothing supports it",
        (false, true) => "it may be innocent, but nothing proves that",
        (false, false) if has_others => "it failed in other builds too, but nothing shows why",
        (false, false) => "there is no evidence either way",
    };
    let words = format!(
        "Can't tell{} whether {} broke {}: {why}.",
        if cause.settled_by.is_empty() { "" } else { " yet" },
        explanation.change().unwrap_or("a commit"),
        what_fails(&cause.test, &cause.file)
    );
    let report = &cause.reports[0];
    let step = if let Some(revert) = explanation.revert().filter(|_| !explanation.is_relanded()) {
        (Action::Fix, format!("Rule this failure out before you reland: {revert} has reverted it."))
    } else if let Some(step) = explanation.incident_of(cause).and_then(if_over) {
        step
    } else if let Some(time) = cause.recovered_at {
        nothing(&format!("{} passed again, {}", report.builder, when(Some(time))))
    } else if let Some((builder, url)) = &cause.awaited
        && let Some((number, url)) = links::next_build(url)
    {
        let verb = if cause.settled_by.is_empty() { "Check" } else { "Wait for" };
        let choice = "If it fails alike and your change can explain that, revert";
        (Action::Wait, format!("{verb} build {number} of {builder}, at {url}. {choice}."))
    } else {
        let (url, builder) = (report.url.as_deref().unwrap_or("its log"), &report.builder);
        (
            Action::TellOwner,
            format!("Read {url}, and tell the owner of {builder} if no change explains it."),
        )
    };
    answer(Some(Verdict::Unknown), words, step)
}

/// `None` if there are no causes. Of several, one that somebody should act on is told.
fn cleared(explanation: &Explanation) -> Option<Answer> {
    let excuses = explanation.causes.iter().map(|cause| excuse(explanation, cause));
    let (reason, step) = excuses.min_by_key(|(_, (action, _))| *action)?;
    let is_sure =
        explanation.causes.iter().all(|own| own.confidence == Some(Confidence::Confirmed));
    let no = if is_sure { "No" } else { "No, probably not" };
    let mut words = match explanation.change() {
        Some(_) => format!("{no}: {reason}."),
        None => format!("Probably none of its commits caused it: {reason}."),
    };
    if explanation.causes.len() > 1 {
        words += " Its other failures are unrelated too.";
    }
    let culprit =
        explanation.pull_request.as_ref().filter(|row| row.is_culprit && explanation.is_selection);
    words.extend(
        culprit.map(|row| {
            format!(" But it broke something else: see `buildsift explain {}`.", row.pr)
        }),
    );
    Some(answer(Some(Verdict::Unrelated), words, step))
}

/// What did cause an unrelated failure, and what to do about that.
fn excuse(explanation: &Explanation, cause: &Group) -> (String, Step) {
    let (what, builder) = (what_fails(&cause.test, &cause.file), &cause.reports[0].builder);
    let tell = |news: &str| (Action::TellOwner, format!("Tell the owner of {builder} {news}."));
    if let Some(outage) = explanation.outage_of(cause) {
        return (of_outage(outage), after_outage(outage, builder));
    }
    if let Some(incident) = explanation.incident_of(cause) {
        let Some(culprit) = culprit_of(incident) else {
            let step = if_over(incident)
                .unwrap_or_else(|| tell("if it stays red, since no culprit is known"));
            return (format!("{what} was already broken"), step);
        };
        let waiting = nothing(&format!("it is {culprit} that needs a revert or a fix"));
        return (format!("{culprit} broke {what}"), if_over(incident).unwrap_or(waiting));
    }
    if cause.is_flaky {
        return (format!("{what} is flaky"), tell("that the test is flaky"));
    }
    let reason =
        cause.evidence.first().map(|reason: &Evidence| reason.in_words(cause.reports[0].pr));
    let over = cause.recovered_at.map(|_| nothing(&format!("{builder} has passed since")));
    (reason.unwrap_or_default(), over.unwrap_or_else(|| tell("of this failure")))
}

fn of_outage(outage: &Outage) -> String {
    match &outage.worker {
        Some(worker) => format!("the worker {worker} was bad"),
        None => format!("an outside cause failed {}", counted(outage.builders, "builder")),
    }
}

fn after_outage(outage: &Outage, builder: &str) -> Step {
    let news = match (&outage.worker, outage.state) {
        (_, OutageState::Recovered) => return nothing("the outage is over"),
        (Some(worker), _) => format!("that {worker} keeps failing builds"),
        (None, _) => "that something outside the source fails its builds".to_owned(),
    };
    (Action::TellOwner, format!("Tell the owner of {builder} {news}."))
}

fn without_failures(explanation: &Explanation) -> Answer {
    let Some(change) = explanation.change() else {
        let step =
            (Action::Fetch, "Get its log with `buildsift fetch --builds --logs`.".to_owned());
        return answer(None, "Can't tell: the input has no report or log of it.".to_owned(), step);
    };
    let mut open =
        explanation.suspected.iter().filter(|own| own.is_provisional && !own.has_culprit);
    if let Some(build) = open.find(|build| build.verdict != Verdict::Unrelated) {
        let (url, builder) = (build.name(), &build.builder);
        let words = format!(
            "Can't tell yet: {change} is among the suspects of a failed build of {builder}."
        );
        let step = format!(
            "Read {url}, and revert if your change can explain it. If not, wait for the next build of {builder}."
        );
        return answer(Some(Verdict::Unknown), words, (Action::Wait, step));
    }
    let end = explanation.data_end.map(|end| format!(", which ends on {}", end.date_naive()));
    let words =
        format!("No failure is put down to {change} in the input{}.", end.unwrap_or_default());
    let step = match explanation.landed().zip(explanation.data_end) {
        Some((landed, end)) if end - landed >= crate::resolve::FRESH => {
            nothing("no builder has shown a fault in it")
        }
        Some(_) => (
            Action::Fetch,
            "Fetch and mine again in a few hours, when the builders have built it.".to_owned(),
        ),
        None => (
            Action::Fetch,
            "If it has merged, fetch the mail of that day: its merge is not in the input."
                .to_owned(),
        ),
    };
    answer(None, words, step)
}
