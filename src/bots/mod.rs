//! The CI bots' wording, one module a bot.

pub mod buildbot_mail;
pub mod history;
pub mod links;
pub mod llvm_ci;
pub mod pasted;
pub mod premerge;
mod report;

pub use links::build_address;
pub use report::{NEW_FAILURE, Report};

use crate::model::named_enum;

named_enum! {
    pub enum Bot {
        LlvmCi = "buildbot-comment",
        BuildbotMail = "buildbot-mail",
        Premerge = "premerge",
    }
}
