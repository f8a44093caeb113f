//! The description that travels with an export, as the Frictionless Data Package standard has it.

use polars::prelude::{DataFrame, DataType};
use serde_json::{Value, json};

use super::{Format, Meanings};
use crate::dataset::Manifest;
use crate::model::Named;

pub const NAME: &str = "datapackage.json";

/// Each table's key. A column of that name in another table refers to it.
const KEYS: [(&str, &str); 4] = [
    ("failures", "failure_id"),
    ("incidents", "incident_id"),
    ("outages", "outage_id"),
    ("pull_requests", "pr"),
];
/// These can name a PR of which no other mail was read.
const WITHOUT_PR_KEY: [&str; 3] = ["commits", "mentions", "premerge"];

const PSEUDONYMS: &str = " People are replaced by keyed hashes, and free text is left out. This is not anonymity: PR numbers and commit hashes still identify people.";

pub struct Resource {
    name: String,
    meaning: String,
    pub path: String,
    fields: Vec<Value>,
}

impl Resource {
    pub fn new(name: &str, meaning: &str, format: Format) -> Self {
        let path = format!("{name}.{}", format.name());
        Resource { name: name.to_owned(), meaning: meaning.to_owned(), path, fields: Vec::new() }
    }

    pub fn set_fields(&mut self, rows: &DataFrame, meanings: &Meanings, format: Format) {
        let field = |((name, meaning), kind): (&(&str, &str), DataType)| {
            let (kind, remark) = match kind {
                DataType::List(_) if format == Format::Csv => {
                    ("string", " Its items are joined by `;`.")
                }
                DataType::List(_) => ("array", ""),
                DataType::Boolean => ("boolean", ""),
                DataType::Int64 => ("integer", ""),
                DataType::Float64 => ("number", ""),
                DataType::Date => ("date", ""),
                DataType::Datetime(..) => ("datetime", ""),
                _ => ("string", ""),
            };
            json!({ "name": name, "type": kind, "description": format!("{}{remark}", meaning.trim()) })
        };
        self.fields = meanings.iter().zip(rows.dtypes()).map(field).collect();
    }

    fn describe(&self, format: Format) -> Value {
        let mut schema = json!({ "fields": self.fields });
        let mut references = Vec::new();
        for (table, key) in KEYS {
            let is_loose = key == "pr" && WITHOUT_PR_KEY.contains(&self.name.as_str());
            if table == self.name {
                schema["primaryKey"] = json!([key]);
            } else if !is_loose && self.fields.iter().any(|field| field["name"] == key) {
                references.push(
                    json!({ "fields": [key], "reference": { "resource": table, "fields": [key] } }),
                );
            }
        }
        if !references.is_empty() {
            schema["foreignKeys"] = references.into();
        }
        let mut resource = json!({
            "name": self.name, "type": "table", "description": self.meaning, "path": self.path,
            "format": format.name(), "schema": schema,
        });
        if format == Format::Csv {
            resource["encoding"] = "utf-8".into();
            resource["dialect"] = json!({ "delimiter": "," });
        }
        resource
    }
}

pub fn describe(
    resources: &[Resource],
    manifest: &Manifest,
    format: Format,
    has_pseudonyms: bool,
) -> Value {
    let mut inputs = Vec::from_iter(manifest.inputs.iter().map(|input| (&input.hash, input.bytes)));
    inputs.sort_unstable();
    let inputs = inputs.into_iter().map(|(hash, bytes)| json!({ "hash": hash, "bytes": bytes }));
    let totals = &manifest.totals;
    let description = "Failed builds and their causes, as buildsift read them from CI mail. Verdicts and incidents are a heuristic.";
    json!({
        "$schema": "https://datapackage.org/profiles/2.0/datapackage.json",
        "name": "buildsift-export",
        "description": format!("{description}{}", if has_pseudonyms { PSEUDONYMS } else { "" }),
        "buildsift": {
            "version": manifest.tool_version,
            "rules_version": manifest.rules_version,
            "pseudonyms": has_pseudonyms,
            "lists": totals.lists,
            "first_message": totals.first_message,
            "last_message": totals.last_message,
            "inputs": Vec::from_iter(inputs),
            "unlisted_inputs": manifest.unlisted_inputs,
        },
        "resources": Vec::from_iter(resources.iter().map(|resource| resource.describe(format))),
    })
}
