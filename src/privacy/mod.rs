//! What may be shown to whom. Each column declares what it [`Holds`], and [`Privacy::show`] is the
//! one function that acts on that, for the export, the page, the digest and `--pseudonyms`.

mod marks;
mod people;

pub use people::People;

use crate::model::Holds;
use crate::secrets;
use marks::{points_outside_the_source, without_addresses, without_credits, without_home_names};

/// Each is shown less than the one before.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Audience {
    /// An export or a page. It shows people, but no secret and no folder of the user's.
    Public,
    /// A digest, which is posted where it should point at nobody.
    Forum,
    /// `--pseudonyms`, under which people are ordinals and their words are left out.
    Pseudonyms,
    /// An export with a key, in which people and machines are hashes and no free text is left.
    Research,
}

pub struct Privacy {
    pub audience: Audience,
    pub people: People,
}

impl Privacy {
    /// Whether nothing of such a column is shown.
    pub fn leaves_out(&self, holds: Holds) -> bool {
        match holds {
            Holds::Identity => self.audience >= Audience::Forum,
            Holds::Words => self.audience >= Audience::Pseudonyms,
            Holds::Output => self.audience == Audience::Research,
            _ => false,
        }
    }

    /// A value as the audience may see it. `None` if it may not.
    pub fn show(&self, holds: Holds, value: &str) -> Option<String> {
        use Audience::{Public, Research};
        if self.leaves_out(holds) {
            return None;
        }
        Some(match (holds, self.audience) {
            (Holds::Fact | Holds::Identity, _) | (Holds::Label, Public) => value.to_owned(),
            (Holds::Person, _) => self.people.person(value)?,
            (Holds::Machine, _) => self.people.machine(value),
            (Holds::InputPath, Public) => value.rsplit(['/', '\\']).next()?.to_owned(),
            (Holds::InputPath, _) => String::new(),
            (Holds::Label, _) => without_home_names(value),
            (Holds::Place | Holds::Output | Holds::Words, Public) => secrets::hide(value),
            (Holds::Place, Research) if points_outside_the_source(value) => return None,
            (Holds::Place | Holds::Output, _) => {
                without_addresses(&without_home_names(&secrets::hide(value)))
            }
            (Holds::Words, _) => without_credits(&without_home_names(&secrets::hide(value))),
        })
    }
}
