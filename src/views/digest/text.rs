//! The digest as Markdown. The template gets text from mail only through filters that keep it text.

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::Digest;
use crate::text::{counted, shorten, thousands};
use crate::views::cells::{duration, percent};
use crate::views::markdown::{link, text};
use crate::views::page::when;

const SIZE_LIMIT: usize = 20_000;
const LINES: usize = 8;
const TEXT_LENGTH: usize = 110;

impl Digest {
    /// Shows fewer lines in each section if the post would be too long.
    pub fn markdown(&self) -> Result<String> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
        environment.add_filter("text", |words: &str| text(words));
        environment.add_filter("quote", |words: &str| text(&shorten(words, TEXT_LENGTH)));
        environment.add_filter("shorten", |words: &str, length: usize| shorten(words, length));
        environment.add_filter("link", |label: &str, url: Option<&str>| {
            link(label, url.unwrap_or_default())
        });
        environment.add_filter("counted", |count: u64, noun: &str| counted(count, noun));
        environment
            .add_filter("when", |time: Option<&str>| when(time.and_then(|time| time.parse().ok())));
        environment.add_filter("thousands", thousands);
        environment.add_filter("percent", percent);
        environment.add_filter("duration", duration);
        environment.add_template("digest.md", include_str!("digest.md"))?;
        let (template, digest) = (environment.get_template("digest.md")?, Value::from(Serde(self)));
        let mut post = String::new();
        for lines in (0..=LINES).rev() {
            post = template.render(context! { lines, ..digest.clone() })?;
            if post.len() < SIZE_LIMIT {
                break;
            }
        }
        Ok(post)
    }
}
