//! The CI bots' wording. Most bots are `entries` of data, and the rest have a module each.

pub mod buildbot_mail;
pub mod entries;
pub mod history;
pub mod links;
pub mod llvm_ci;
pub mod pasted;
pub mod premerge;
mod report;

pub use links::build_address;
pub use report::{NEW_FAILURE, Report, is_buildbot};

use crate::model::named_enum;

named_enum! {
    pub enum Bot {
        LlvmCi = "buildbot-comment",
        BuildbotMail = "buildbot-mail",
        Premerge = "premerge",
        /// Which entry it is depends on the rules that it is read under.
        Entry = "entry",
    }
}
