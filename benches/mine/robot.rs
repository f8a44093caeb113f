//! A kernel list, on which nearly every third message is a report of the kernel test robot.

use std::fs;
use std::io;
use std::path::PathBuf;

use synth::containers::gzip;

use crate::archives::Archives;
use crate::measure::{Target, command, in_turns, peak_memory, ratio, row, run};
use crate::sizes::made;
use crate::{mine, on_all_cores};

const VOLUMES: usize = 40;
const MESSAGES_A_VOLUME: usize = 2500;

pub fn measure(archives: &Archives) {
    let folder = made(archives, "robot", write);
    let files = Vec::from_iter((0..VOLUMES).map(|volume| folder.join(name(volume))));
    let [all, tenth, igzip] = in_turns([
        &|| run(&mut mine(archives, &files, "out")),
        &|| run(&mut mine(archives, &files[..VOLUMES / 10], "out")),
        &|| on_all_cores(&files, |file| run(command("igzip", ["-dc"]).arg(file))),
    ]);
    ratio("100,000 messages of a kernel list / `igzip -dc`", all, igzip, Target::None);
    ratio("100,000 messages of a kernel list / 10,000", all, tenth, Target::AtMost(11.0));
    row("its memory", "MB", peak_memory(&mine(archives, &files, "out"), |_| {}), Target::None);
}

fn name(volume: usize) -> String {
    format!("{volume:02}.mbox.gz")
}

fn write(archives: &Archives, folder: PathBuf) -> io::Result<()> {
    for volume in 0..VOLUMES {
        let numbers = volume * MESSAGES_A_VOLUME..(volume + 1) * MESSAGES_A_VOLUME;
        let mbox = Vec::from_iter(
            numbers.map(|number| synth::kernel::message(number, &archives.patch(number, 10_000))),
        );
        fs::write(folder.join(name(volume)), gzip(mbox.concat().as_bytes()))?;
    }
    Ok(())
}
