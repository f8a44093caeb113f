//! Loads rules from TOML, checks them, and applies them to a block. rules.toml gives the format.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::{Context, Result, anyhow, bail};
use regex::Captures;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::block::{Block, Extent, Scope};
use super::pattern::{OneOrMore, Pattern};
use crate::llvm::platforms::KnownBuilder;
use crate::model::{Cause, Kind};
use crate::text::{parse_toml, regex, squeeze};

const BUILT_IN: &str = include_str!("rules.toml");
/// Stands for a rule where a target failed and none matched.
pub const TARGET_FAILED: &str = "target-failed";

/// A log of any length gives at most this many errors for one block.
const HIT_LIMIT: usize = 1000;
/// The most patterns in a user's file. Each is compiled at every start.
const PATTERN_LIMIT: usize = 2000;

/// The user's rules, then the built-in ones.
pub struct Rules {
    pub(super) rules: Vec<Rule>,
    /// Finds the words of all patterns.
    words: AhoCorasick,
    /// For each word, the position of its rule and of its pattern in that rule.
    owners: Vec<(usize, usize)>,
    /// The platforms that the user's files give.
    pub builders: Vec<KnownBuilder>,
}

pub struct Rule {
    pub name: String,
    pub kind: Kind,
    pub relative_to: Option<String>,
    pub role: Role,
    pub class: Option<RuleClass>,
    pub any_tool: bool,
    pub with_source: bool,
    pub is_users: bool,
    pub(super) scopes: Vec<Scope>,
    pub(super) patterns: Vec<Pattern>,
    pub(super) examples: Vec<String>,
    matches_anything: bool,
    unless: Option<Pattern>,
    message: Option<String>,
    signature: Option<String>,
}

/// What a rule's match says.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// What went wrong.
    Cause,
    /// That something went wrong, in words that many faults share.
    Generic,
    /// What often follows from a complaint above it, which is then the cause.
    Consequence,
    /// That a check found other output than it expected, as it does when the command failed.
    Mismatch,
    /// That a program died. The stack and the signal make the message.
    Crash,
    /// Only that something above it failed.
    Closing,
}

impl Role {
    pub fn is_generic(self) -> bool {
        matches!(self, Role::Generic | Role::Crash | Role::Closing)
    }

    pub fn is_consequence(self) -> bool {
        !matches!(self, Role::Cause | Role::Generic)
    }
}

/// What verdicts make of a rule's match, beyond its kind.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleClass {
    /// Its message is the same whichever test set it off.
    Assertion,
    /// A tool failed without saying why.
    Unexplained,
    DiskFull,
    CompilerKilled,
    CheckoutFailed,
}

/// One match of a rule.
pub struct Hit<'a> {
    pub rule: &'a Rule,
    captures: Captures<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    #[serde(default)]
    rule: Vec<toml::Table>,
    #[serde(default)]
    builder: Vec<KnownBuilder>,
    /// The bots and the corrections are read elsewhere.
    #[serde(default, rename = "bot")]
    _bot: IgnoredAny,
    #[serde(default, rename = "verdict")]
    _verdict: IgnoredAny,
    #[serde(default, rename = "person")]
    _person: IgnoredAny,
    #[serde(default, rename = "rename")]
    _rename: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleSpec {
    name: String,
    kind: Kind,
    #[serde(rename = "in")]
    scopes: Option<Vec<Scope>>,
    pattern: OneOrMore<Pattern>,
    unless: Option<Pattern>,
    message: Option<String>,
    signature: Option<String>,
    relative_to: Option<String>,
    #[serde(default)]
    example: OneOrMore<String>,
    role: Option<Role>,
    class: Option<RuleClass>,
    /// This and `consequence` are the older way to give a role.
    #[serde(default)]
    generic: bool,
    #[serde(default)]
    fallback: bool,
    #[serde(default)]
    consequence: bool,
    #[serde(default)]
    any_tool: bool,
    #[serde(default)]
    with_source: bool,
}

impl Rules {
    /// `user_rules` are the texts of rule files.
    pub fn new(user_rules: &[String]) -> Result<Self> {
        let (mut rules, mut builders) = (Vec::new(), Vec::new());
        for (text, is_users) in
            user_rules.iter().map(|text| (text.as_str(), true)).chain([(BUILT_IN, false)])
        {
            let (more_rules, more_builders) = compile(parse_toml(text)?, is_users)?;
            rules.extend(more_rules);
            builders.extend(more_builders);
        }
        let (mut words, mut owners) = (Vec::new(), Vec::new());
        for (rule_position, rule) in rules.iter().enumerate() {
            for (position, pattern) in rule.patterns.iter().enumerate() {
                words.extend(&pattern.words);
                owners.resize(words.len(), (rule_position, position));
            }
        }
        // A DFA is the fastest automaton, but would be too large for a rule file of megabytes.
        let is_small = words.iter().map(|word| word.len()).sum::<usize>() < 20_000;
        let words =
            AhoCorasick::builder().kind(is_small.then_some(AhoCorasickKind::DFA)).build(words)?;
        Ok(Rules { rules, words, owners, builders })
    }

    /// Says what is wrong with a user's rule file.
    pub fn check(text: &str) -> Result<()> {
        // Patterns are counted before any is compiled. Rules that a dataset holds have no such limit.
        let count = |rule: &toml::Table| {
            rule.get("pattern").and_then(toml::Value::as_array).map_or(1, Vec::len)
        };
        let file: RuleFile = parse_toml(text)?;
        let patterns: usize = file.rule.iter().map(count).sum();
        if patterns > PATTERN_LIMIT {
            bail!("it has {patterns} patterns, and the limit is {PATTERN_LIMIT}");
        }
        compile(file, true).map(drop)
    }

    /// The class of the rule that found a cause.
    pub fn class_of(&self, cause: &Cause) -> Option<RuleClass> {
        if cause.rule == TARGET_FAILED {
            return Some(RuleClass::Unexplained);
        }
        self.rules.iter().filter(|rule| rule.name == cause.rule).find_map(|rule| rule.class)
    }

    pub fn is_users(&self, cause: &Cause) -> bool {
        self.rules.iter().any(|rule| rule.is_users && rule.name == cause.rule)
    }

    /// The user's rules that are not among the `used`.
    pub fn unused<'a>(&self, used: impl Iterator<Item = &'a str>) -> Vec<&str> {
        let users = self.rules.iter().filter(|rule| rule.is_users);
        let mut unused: Vec<&str> = users.map(|rule| rule.name.as_str()).collect();
        used.for_each(|used| unused.retain(|name| *name != used));
        unused
    }

    /// The matches of each rule that has any, in the rules' order. A test has one cause, and a build
    /// one for each error.
    pub(super) fn matches<'a>(
        &'a self,
        block: &Block<'_>,
        text: &'a str,
    ) -> impl Iterator<Item = Vec<Hit<'a>>> + use<'a> {
        let scope = block.scope;
        let is_command = scope == Scope::Build && !block.is_wrapper();
        let is_passed_over = block.extent == Extent::PassedOver;
        let limit = if scope == Scope::Test { 1 } else { HIT_LIMIT };
        let found = self.patterns_with_a_word_in(text);
        let rules = self.rules.iter().enumerate().filter(move |(_, rule)| {
            // Scripts report many errors and then carry on, so a mere complaint is no cause there.
            let is_unheard = is_passed_over && rule.kind == Kind::Unknown && !rule.is_users;
            let is_in_scope = rule.scopes.contains(&scope)
                || (is_command && rule.scopes.contains(&Scope::Command));
            is_in_scope && !is_unheard
        });
        rules.filter_map(move |(rule_position, rule)| {
            let may_match = |(position, pattern): &(usize, &Pattern)| {
                pattern.words.is_empty() || found.binary_search(&(rule_position, *position)).is_ok()
            };
            let patterns =
                rule.patterns.iter().enumerate().filter(may_match).map(|(_, pattern)| pattern);
            Some(rule.hits(patterns, text, limit)).filter(|hits| !hits.is_empty())
        })
    }

    /// Built-in rules ignore warnings, so a word within a warning only selects a user's rule.
    fn patterns_with_a_word_in(&self, text: &str) -> Vec<(usize, usize)> {
        let mut is_found = vec![false; self.owners.len()];
        let (mut line_end, mut in_remark) = (0, false);
        for word in self.words.find_overlapping_iter(text) {
            if word.start() >= line_end {
                let line = whole_lines(text, word.start()..word.start());
                (line_end, in_remark) = (line.end, is_remark(&text[line]));
            }
            let (rule, _) = self.owners[word.pattern()];
            is_found[word.pattern()] |= !in_remark || self.rules[rule].is_users;
        }
        let found = self.owners.iter().zip(is_found).filter(|(_, is_found)| *is_found);
        found.map(|(owner, _)| *owner).collect()
    }
}

fn compile(file: RuleFile, is_users: bool) -> Result<(Vec<Rule>, Vec<KnownBuilder>)> {
    let mut rules: Vec<Rule> = Vec::new();
    for (index, table) in file.rule.into_iter().enumerate() {
        let label = match table.get("name").and_then(toml::Value::as_str) {
            Some(name) => format!("rule `{name}`"),
            None => format!("rule {}", index + 1),
        };
        let spec =
            table.try_into::<RuleSpec>().map_err(|error| anyhow!(squeeze(&error.to_string())));
        let rule = spec.and_then(|spec| Rule::new(spec, is_users)).context(label.clone())?;
        if rules.iter().any(|earlier| earlier.name == rule.name) {
            bail!("{label}: an earlier rule has this name");
        }
        rules.push(rule);
    }
    Ok((rules, file.builder))
}

impl Rule {
    fn new(spec: RuleSpec, is_users: bool) -> Result<Self> {
        let role = match (spec.role, spec.consequence, spec.generic) {
            (Some(role), false, false) => role,
            (Some(_), _, _) => {
                bail!("`role` can't be combined with `generic` or `consequence`; remove those")
            }
            (None, true, true) => Role::Closing,
            (None, true, false) => Role::Consequence,
            (None, false, true) => Role::Generic,
            (None, false, false) => Role::Cause,
        };
        let rule = Rule {
            name: spec.name,
            kind: spec.kind,
            relative_to: spec.relative_to,
            role,
            class: spec.class,
            matches_anything: spec.fallback,
            any_tool: spec.any_tool,
            is_users,
            scopes: spec.scopes.unwrap_or_else(|| vec![Scope::Build, Scope::Test, Scope::Log]),
            patterns: spec.pattern.0,
            examples: spec.example.0,
            unless: spec.unless,
            message: spec.message,
            signature: spec.signature,
            with_source: spec.with_source,
        };
        // Only a user's rule is checked here. A test checks the built-in ones, which saves time at
        // start-up.
        if is_users {
            rule.check()?;
        }
        Ok(rule)
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.name.trim().is_empty() || self.patterns.is_empty() || self.scopes.is_empty() {
            bail!("`name`, `pattern` and `in` can't be empty");
        }
        let regexes = self.patterns.iter().map(Pattern::regex).collect::<Result<Vec<_>>>()?;
        self.unless.as_ref().map(Pattern::regex).transpose()?;
        if !self.matches_anything && self.patterns.iter().any(|pattern| pattern.is_match("")) {
            bail!("the pattern matches empty text, so it would match every log");
        }
        let groups: Vec<&str> =
            regexes.iter().flat_map(|pattern| pattern.capture_names().flatten()).collect();
        for template in self.message.iter().chain(&self.signature) {
            for reference in regex!(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)").captures_iter(template) {
                if !groups.contains(&&reference[1]) && &reference[1] != "target" {
                    bail!("the pattern has no group named `{}`", &reference[1]);
                }
            }
        }
        match self
            .examples
            .iter()
            .find(|example| !self.patterns.iter().any(|pattern| pattern.is_match(example)))
        {
            Some(example) => bail!("the pattern doesn't match the example `{}`", squeeze(example)),
            None => Ok(()),
        }
    }

    fn hits<'a>(
        &'a self,
        patterns: impl Iterator<Item = &'a Pattern>,
        text: &'a str,
        limit: usize,
    ) -> Vec<Hit<'a>> {
        let is_excepted = |captures: &Captures<'_>| {
            let lines = &text[whole_lines(text, captures.get_match().range())];
            (!self.is_users && is_remark(lines))
                || self.unless.as_ref().is_some_and(|unless| unless.is_match(lines))
        };
        let mut hits = Vec::new();
        for pattern in patterns.filter(|pattern| pattern.is_match(text)).flat_map(Pattern::regex) {
            for captures in
                pattern.captures_iter(text).filter(|captures| !is_excepted(captures)).take(limit)
            {
                hits.push(Hit { rule: self, captures });
            }
        }
        hits.sort_by_key(|hit| hit.captures.get_match().start());
        hits.dedup_by(|later, earlier| {
            later.captures.get_match().start() < earlier.captures.get_match().end()
        });
        hits.truncate(limit);
        hits
    }
}

/// From the start of the part's first line to the end of its last.
fn whole_lines(text: &str, part: Range<usize>) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &text.as_bytes()[..part.start]).map_or(0, |at| at + 1);
    let rest = memchr::memchr(b'\n', &text.as_bytes()[part.end..]);
    start..rest.map_or(text.len(), |length| part.end + length)
}

/// Whether a line is a warning or a note, which can quote any error without being one.
fn is_remark(line: &str) -> bool {
    let severity = regex!(r": (?:warning|note|remark|(?:fatal )?error): |\n").find(line);
    severity.is_some_and(|severity| severity.len() > 1 && !severity.as_str().contains("error"))
}

impl<'a> Hit<'a> {
    pub fn group(&self, name: &str) -> Option<&'a str> {
        self.captures.name(name).map(|group| group.as_str())
    }

    pub fn start(&self) -> usize {
        self.captures.get_match().start()
    }

    pub fn end(&self) -> usize {
        self.captures.get_match().end()
    }

    pub fn message_start(&self) -> usize {
        self.captures.name("message").map_or(self.start(), |message| message.start())
    }

    /// `target` is the output that failed to build, and `source` the line that is quoted below.
    pub fn message(&self, target: Option<&str>, source: Option<&str>) -> String {
        let message = match &self.rule.message {
            Some(template) => self.expand(template, target.unwrap_or("an unknown target")),
            None => self.group("message").unwrap_or(self.captures.get_match().as_str()).to_owned(),
        };
        match source {
            Some(source) => format!(
                "{message}: {}",
                source.trim_start_matches([' ', '\t', ';', '/', '#', '!', '@'])
            ),
            None => message,
        }
    }

    /// The text that a signature is made from.
    pub fn reason(&self, target: Option<&str>, source: Option<&str>) -> String {
        let object = target.unwrap_or_default().trim_end_matches(".obj").trim_end_matches(".o");
        match &self.rule.signature {
            Some(template) => self.expand(template, object),
            None => self.message(target, source),
        }
    }

    fn expand(&self, template: &str, target: &str) -> String {
        let mut text = String::new();
        if self.captures.name("target").is_some() || !template.contains("target") {
            self.captures.expand(template, &mut text);
        } else {
            let target = regex::NoExpand(&target.replace('$', "$$"));
            let filled = regex!(r"\$\{target\}|\$target(?-u:\b)").replace_all(template, target);
            self.captures.expand(&filled, &mut text);
        }
        text
    }
}
