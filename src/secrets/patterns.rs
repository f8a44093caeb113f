//! Finds the secrets in one line that are not set as `NAME=value`.

use std::ops::Range;
use std::sync::LazyLock;

use leakguard::{Kind, Redactor};
use regex::Regex;

use super::settings::{is_harmless, is_secret, is_spelt_as_variable, without_margin};
use crate::text::regex;

/// The tokens of known services. leakguard's other kinds would also hide hashes and versions, and its
/// reader of URLs panics on one that is cut short.
static TOKENS: LazyLock<Redactor> = LazyLock::new(|| {
    Redactor::only(&[
        Kind::AwsAccessKey,
        Kind::AzureConnectionString,
        Kind::DiscordToken,
        Kind::GitHubToken,
        Kind::GoogleApiKey,
        Kind::Jwt,
        Kind::OpenAiKey,
        Kind::SlackToken,
        Kind::StripeKey,
        Kind::TelegramToken,
    ])
});

pub fn find(line: &str) -> Vec<Range<usize>> {
    let line = line.trim_end();
    let mut found = Vec::from_iter(TOKENS.find(line).iter().map(|token| token.start..token.end));
    let mut add = |pattern: &Regex, text: &str, is_wanted: fn(&str) -> bool| {
        let shift = line.len() - text.len();
        for groups in pattern.captures_iter(text) {
            let name = groups.name("name").map_or("", |name| name.as_str());
            let value = groups.name("value").filter(|value| !is_harmless(value.as_str()));
            if let Some(value) = value.filter(|_| is_wanted(name)) {
                found.push(shift + value.start()..shift + value.end());
            }
        }
    };
    let text = without_margin(line);

    // The entries of a dictionary, as Python, JSON and Ruby print them, and as Node does.
    let entry = regex!(concat!(
        r#"['"](?<name>[A-Za-z_][A-Za-z0-9_.-]*)\\?['"] ?(?::|=>) ?[bu]?"#,
        r#"(?<value>'(?:[^'\\]|\\.)*'?|\\?"(?:[^"\\]|\\.)*"?)"#
    ));
    add(entry, line, is_variable);
    add(
        regex!(r"\(b?'(?<name>[A-Za-z0-9_]+)', b?(?<value>'(?:[^'\\]|\\.)*')\)"),
        line,
        is_variable,
    );
    add(regex!(r"^(?<name>[A-Za-z0-9_]+): (?<value>'.*'),$"), text, is_variable);
    // A line of YAML, or a header of some service's own.
    add(regex!(r"^(?<name>[A-Za-z0-9_-]+) ?[:=] +(?<value>[^ ]+)$"), text, is_secret);
    add(
        regex!(r#"--(?<name>[A-Za-z_-]+) +(?<value>'[^']*'|"[^"]*"|[^ '"-][^ ]*)"#),
        line,
        is_secret,
    );

    let after_these = regex!(concat!(
        // PowerShell's settings, and those of setx and csh.
        r"(?:(?i-u:\$\{?env):[A-Za-z0-9_]+\}? *\+?= *|(?-u:\b)(?:setx|setenv) +[A-Za-z0-9_]+ +",
        // The options with which common tools take a password.
        r"|(?-u:\b)curl(?: .*?)? (?:-u|--user) +|(?-u:\b)(?:sshpass|login)(?: .*?)? -p +)",
        r#"(?<value>'[^']*'?|"[^"]*"?|[^ ;]+)"#
    ));
    add(after_these, line, |_| true);
    let header = regex!(
        r#"(?i-u:\b(?:authorization|cookie|api-key|private-token|auth-token)): +(?<value>[^'"]+)"#
    );
    add(header, line, |_| true);
    // A token can stand alone before the host. An archive spells the `@` as ` at `.
    add(regex!(r"https?://(?<value>[^ /]+)@"), line, |_| true);
    add(regex!(r"://(?<value>[^ /:]*:[^ /]+)@"), line, |_| true);
    add(regex!(r"https?://(?<value>[^ /@:]+:[0-9]*[^ /@0-9][^ /@]*) at "), line, |_| true);
    found
}

fn is_variable(name: &str) -> bool {
    is_secret(name) || is_spelt_as_variable(name)
}
