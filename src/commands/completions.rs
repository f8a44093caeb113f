use anyhow::Result;

use crate::pipeline::Done;
use crate::ui;

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  buildsift completions bash > ~/.local/share/bash-completion/completions/buildsift
  buildsift completions fish > ~/.config/fish/completions/buildsift.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<Done> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "buildsift", &mut script);
    ui::print(&script)?;
    Ok(Done::Whole)
}
