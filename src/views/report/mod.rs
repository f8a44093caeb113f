//! The HTML report: one file that works offline.
//!
//! Every figure is worked out and worded here. The page's scripts only choose, sort and draw.

mod charts;

mod failures;
mod header;
mod incidents;
mod sections;
mod table;

use anyhow::Result;
use minijinja::Environment;
use serde_json::json;

use crate::dataset::Manifest;
use crate::stats::Filters;
use crate::tables::Tables;
use crate::text::{printable, shorten};

const TEXT_LENGTH: usize = 300;
/// Each uses what those before it define.
const SCRIPTS: [&str; 9] = [
    include_str!("scripts/dom.js"),
    include_str!("scripts/address.js"),
    include_str!("scripts/data.js"),
    include_str!("scripts/search.js"),
    include_str!("scripts/table.js"),
    include_str!("scripts/charts.js"),
    include_str!("scripts/matrix.js"),
    include_str!("scripts/results.js"),
    include_str!("scripts/main.js"),
];

/// What the page is made from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub tables: &'a Tables,
    pub manifest: &'a Manifest,
    pub filters: &'a Filters,
}

/// Text from mail, as the page shows it.
fn tidy(text: &str) -> String {
    printable(&shorten(text, TEXT_LENGTH))
}

pub fn render(source: Source<'_>) -> Result<String> {
    let (page_data, header) = (failures::page_data(source)?, header::of(source)?);
    let sections = sections::all(source)?;
    let data = json!({ "held": page_data, "sections": sections, "weeks": charts::weeks(source)?, "matrix": charts::matrix(source)? });
    let context = json!({
        "header": header,
        "left_out": page_data.left_out,
        "sections": sections.iter().map(|section| json!({ "id": section.id, "title": section.title, "notes": section.notes })).collect::<Vec<_>>(),
        // No `<` is left, so no text from mail can end the element that holds this.
        "data": data.to_string().replace('<', "\\u003c"),
        "style": include_str!("page.css"),
        "script": SCRIPTS.concat(),
        "version": env!("CARGO_PKG_VERSION"),
    });
    let mut environment = Environment::new();
    // The name's extension turns HTML escaping on.
    environment.add_template("page.html", include_str!("page.html"))?;
    Ok(environment.get_template("page.html")?.render(minijinja::value::Serde(context))?)
}
