//! The many ways in which people refer to an earlier change.

use fastrand::Rng;

use crate::mailer::build_url;
use crate::{Build, World};

/// A fix is written before the builds are simulated, so this stands for its link until they are.
fn link_to_come(culprit: i64) -> String {
    format!("<a build that {culprit} broke>")
}

/// A fix's title and description. `culprit` is its number, its name and its page, if the fix
/// names it.
pub fn fix(culprit: Option<(i64, &str, &str)>, rng: &mut Rng) -> (String, String) {
    let Some((number, name, page)) = culprit else {
        let titles = ["Fix the bots", "Add a missing guard", "Relax a check"];
        return (titles[rng.usize(..titles.len())].to_owned(), String::new());
    };
    let link = link_to_come(number);
    let (title, description) = match rng.u8(..8) {
        0 => ("Disable a test for now", format!("It has been red on the bots since {name}.")),
        1 => ("Add a dependency", format!("This should take care of {link}/steps/6/logs/stdio")),
        2 => ("Guard a call", format!("See {page}#issuecomment-1 for the failing build.")),
        3 => ("Regenerate the checks", format!("These tests were overlooked in {name}.")),
        4 => ("Qualify a name", format!("{name} upset an older compiler.\n\n{link}")),
        5 => ("Make the buildbots happy", format!("After {page}.")),
        6 => ("Handle one more case", format!("I forgot this in {name}.")),
        _ => ("Unbreak the shared build", format!("Needed since {name} moved a function.")),
    };
    (title.to_owned(), description)
}

/// A later change that refers to one which broke no builder.
pub fn afterthought(name: &str, rng: &mut Rng) -> (String, String) {
    let (title, description) = match rng.u8(..5) {
        0 => ("Address late review comments", format!("Follow-up to {name}.")),
        1 => ("Fix a miscompile", format!("It was introduced in {name}, and a user found it.")),
        2 => ("Add more tests", format!("They cover what {name} added.")),
        3 => ("Extend the fold to vectors", format!("This builds on {name}.")),
        _ => ("Fix a typo", format!("It came with {name}.")),
    };
    (title.to_owned(), description)
}

/// Gives each fix the link of a build that its culprit broke.
pub fn link_builds(world: &mut World, builds: &[Build], rng: &mut Rng) {
    let messages = world.commits.iter_mut().map(|commit| &mut commit.message);
    let bodies = world.mails.iter_mut().map(|mail| &mut mail.body);
    let mut texts: Vec<&mut String> =
        messages.chain(bodies).filter(|text| text.contains("<a build that ")).collect();
    for (index, breakage) in world.breakages.iter().enumerate() {
        let stand_in = link_to_come(breakage.culprit);
        if !texts.iter().any(|text| text.contains(&stand_in)) {
            continue;
        }
        let broken = builds.iter().filter(|build| build.breakage == Some(index));
        // People mostly link the build that they were told of.
        let is_told = rng.u8(..3) > 0;
        let chosen =
            rng.choice(Vec::from_iter(broken.filter(|build| build.follows_green || !is_told)));
        let link = chosen.map_or("the red builders".to_owned(), build_url);
        for text in &mut texts {
            **text = text.replace(&stand_in, &link);
        }
    }
}
