//! Leaves out of a digest what earlier ones told.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::incidents::{self, IncidentLine};
use super::{Digest, outages};
use crate::model::{Outage, OutageState, State, Time};
use crate::stats::Filters;
use crate::tables::Tables;

const VERSION: u64 = 1;

/// What one reader's digests have told. It goes by ids and not by dates, since a failure can turn
/// out to be a breakage days after it came.
#[derive(Serialize, Deserialize)]
pub struct Told {
    buildsift_digest: u64,
    /// Where the last digest ended.
    pub until: Option<Time>,
    /// Whether each one's end was told too, by its id.
    incidents: BTreeMap<String, bool>,
    outages: BTreeMap<String, bool>,
    /// The tests and builders that the last digest would have listed, by the list's name. One that
    /// leaves a list and returns is news again.
    listed: BTreeMap<String, BTreeSet<String>>,
}

impl Told {
    /// Empty text stands for no earlier digest.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            let (incidents, outages, listed) = Default::default();
            return Ok(Told { buildsift_digest: VERSION, until: None, incidents, outages, listed });
        }
        let told: Told = serde_json::from_str(text)
            .context("this is no file that `digest --only-new` wrote, so it is left alone")?;
        ensure!(told.buildsift_digest <= VERSION, "a newer buildsift wrote this; upgrade");
        Ok(told)
    }

    fn keep_new<T>(&mut self, list: &str, items: &mut Vec<T>, name: fn(&T) -> &String) {
        let names = items.iter().map(name).cloned().collect();
        let earlier = self.listed.insert(list.to_owned(), names).unwrap_or_default();
        items.retain(|item| !earlier.contains(name(item)));
    }
}

impl Digest {
    /// Keeps what `told` lacks, and adds that to it. The digest was made with `filters`, up to `end`.
    pub fn keep_news(
        &mut self,
        told: &mut Told,
        tables: &Tables,
        filters: &Filters,
        end: Time,
    ) -> Result<()> {
        let at_any_time = Filters { since: None, until: Some(end), ..filters.clone() };
        let is_over = |own: &IncidentLine| matches!(own.state, State::Repaired | State::Recovered);
        self.ended_incidents = incidents::as_at(end, tables, &at_any_time)?;
        self.ended_incidents
            .retain(|own| is_over(own) && told.incidents.get(&own.incident_id) == Some(&false));
        told.incidents
            .extend(self.ended_incidents.iter().map(|own| (own.incident_id.clone(), true)));
        // An open incident is told once, in the list that asks for action.
        for list in [&mut self.open_incidents, &mut self.worst_incidents] {
            list.retain(|own| !told.incidents.contains_key(&own.incident_id));
            told.incidents.extend(list.iter().map(|own| (own.incident_id.clone(), is_over(own))));
        }

        let in_period =
            BTreeSet::from_iter(take(&mut self.outages).into_iter().map(|own| own.outage_id));
        let has_recovered = |outage: &Outage| outage.state == OutageState::Recovered;
        self.outages = outages(end, tables, &at_any_time)?;
        self.outages.retain(|outage| match told.outages.get(&outage.outage_id) {
            Some(is_end_told) => !is_end_told && has_recovered(outage),
            None => in_period.contains(&outage.outage_id),
        });
        told.outages
            .extend(self.outages.iter().map(|own| (own.outage_id.clone(), has_recovered(own))));

        told.keep_new("new_flaky_tests", &mut self.flaky.new_flaky_tests, |test| &test.name);
        told.keep_new("worse_flaky_tests", &mut self.flaky.worse_flaky_tests, |test| &test.name);
        told.keep_new("gone_flaky_tests", &mut self.flaky.gone_flaky_tests, |test| &test.name);
        told.keep_new("noisy_builders", &mut self.noisy_builders, |noisy| &noisy.builder);
        told.until = told.until.max(Some(end));
        self.only_new = true;
        Ok(())
    }
}
