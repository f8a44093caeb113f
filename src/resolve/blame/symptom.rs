//! What one error shows on its own.

use crate::diagnose::{RuleClass, Rules};
use crate::llvm::suites;
use crate::model::{Cause, Evidence, Kind};
use crate::text::regex;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Nature {
    Test,
    /// The same source gives the same error every time.
    BuildError,
    /// A generated header is missing, which is often a race.
    Race,
    Timeout,
    Machine,
    /// Nothing specific shows, or a tool died without saying why.
    #[default]
    Vague,
}

#[derive(Clone, Copy)]
pub struct Symptom<'a> {
    pub cause: &'a Cause,
    pub nature: Nature,
    class: Option<RuleClass>,
}

impl<'a> Symptom<'a> {
    pub fn of(cause: &'a Cause, rules: &Rules) -> Self {
        let misses_generated_header = regex!(
            r"\.(?:inc|gen|def)['’?]?(?: file not found|: No such file)|[Cc]annot open include file: '[^']*\.(?:inc|gen|def)'"
        );
        let class = rules.class_of(cause);
        let nature = match cause.kind {
            Kind::Timeout if !cause.is_of_a_test() => Nature::Timeout,
            _ if cause.signature.is_none() => Nature::Vague,
            Kind::Infrastructure => Nature::Machine,
            _ if cause.is_of_a_test() => Nature::Test,
            _ if misses_generated_header.is_match(cause.message.as_deref().unwrap_or_default()) => {
                Nature::Race
            }
            _ if class == Some(RuleClass::Unexplained) || cause.kind == Kind::Unknown => {
                Nature::Vague
            }
            _ => Nature::BuildError,
        };
        Symptom { cause, nature, class }
    }

    /// The signature, except for timeouts and machine faults, which any commit can meet.
    pub fn signature(self) -> Option<&'a str> {
        let is_telling = !matches!(self.nature, Nature::Timeout | Nature::Machine);
        self.cause.signature.as_deref().filter(|_| is_telling)
    }

    /// The message of a failed assertion or a fatal error.
    pub fn assertion(self) -> Option<&'a str> {
        self.cause.message.as_deref().filter(|_| self.class == Some(RuleClass::Assertion))
    }

    /// Which fault of the machine it is.
    pub fn fault(self) -> Option<Evidence> {
        (self.nature == Nature::Machine).then_some(match self.class {
            Some(RuleClass::DiskFull) => Evidence::DiskFull,
            Some(RuleClass::CompilerKilled) => Evidence::CompilerKilled,
            Some(RuleClass::CheckoutFailed) => Evidence::CheckoutFailed,
            _ => Evidence::MachineFault,
        })
    }

    /// Whether it says that a server couldn't be reached, or its certificate trusted. A download that
    /// merely failed doesn't count, since a commit can bring a wrong URL.
    pub fn names_a_service(self) -> bool {
        let words = regex!(concat!(
            r"(?i-u)resolve host|name resolution|name or service not known|network is unreachable",
            r"|unable to access 'https?:|RPC failed|could not read from remote|couldn't connect to server",
            r"|(?:returned error:|HTTP(?: error)?) 5[0-9][0-9]|service unavailable|bad gateway|gateway time",
            r"|certificate[ _](?:has[ _]expired|verif|problem)|SSL peer certificate",
            r"|connection (?:to [!-~]+ )?timed out"
        ));
        // A compiler's error can quote any words.
        let is_of_source =
            matches!(self.cause.kind, Kind::Compile | Kind::Link) && self.cause.file.is_some();
        !is_of_source && self.cause.message.as_deref().is_some_and(|own| words.is_match(own))
    }

    pub fn test_files(self) -> Vec<String> {
        self.cause.test.as_deref().map(suites::test_files).unwrap_or_default()
    }

    /// The test and the source files that it names.
    pub fn files(self) -> Vec<String> {
        let sources = self.cause.file.iter().chain(&self.cause.raised_in).cloned();
        self.test_files().into_iter().chain(sources).collect()
    }
}
