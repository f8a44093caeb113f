//! Takes off the `[name] ` that Jenkins and other tools put before each line of a parallel branch.

use crate::text::regex;

/// The names that are remembered. A log with more has them in its own lines.
const NAME_LIMIT: usize = 64;

/// A word in brackets can also be a line's own. It is a branch's name if it opens the log, stands on
/// two lines in a row, or stands where the line above had a branch's name.
#[derive(Default)]
pub struct Branches {
    names: Vec<String>,
    /// How many names the line above had. `None` at the start of the log.
    above: Option<usize>,
    /// How many the current line has had so far.
    count: usize,
    /// The word that was left on the line above, and the one on the current line.
    left: [String; 2],
}

impl Branches {
    /// The rest of a line, if it starts with a branch's name.
    pub fn strip<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let (name, rest) = split(line)?;
        // Jenkins' own lines are left for its reader, and its branches' lines follow them.
        if name == "Pipeline" {
            self.count += 1;
            return None;
        }
        if !self.is_known(name) {
            if self.above.is_some_and(|above| self.count >= above) && self.left[0] != name {
                name.clone_into(&mut self.left[1]);
                return None;
            }
            if self.names.len() < NAME_LIMIT {
                self.names.push(name.to_owned());
            }
        }
        self.count += 1;
        Some(rest)
    }

    pub fn end_line(&mut self) {
        self.above = Some(std::mem::take(&mut self.count));
        self.left.swap(0, 1);
        self.left[1].clear();
    }

    /// For a branch's first line, which was read before its name was known.
    pub fn without_known<'a>(&self, line: &'a str) -> &'a str {
        split(line).filter(|(name, _)| self.is_known(name)).map_or(line, |(_, rest)| rest)
    }

    fn is_known(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }
}

fn split(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix('[')?.split_once(']')?;
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    // A severity, a worker of pytest's and pip's last line say something of their own.
    let is_meant = regex!(
        r"(?i-u)^(?:info|warn(?:ing)?|err(?:or)?|fatal|debug|trace|notice|fail(?:ed|ure)?|pass(?:ed)?|ok|success|gw[0-9]+|end of output)$|(?-i: (?:ERROR|FATAL) )"
    );
    let is_name = name.len() <= 100 && name.starts_with(char::is_alphabetic) && !name.contains('[');
    (is_name && !is_meant.is_match(name)).then_some((name, rest))
}
