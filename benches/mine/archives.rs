//! The synthetic archives that the benchmark reads. They are made once, and kept under `target/`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use rayon::prelude::*;
use synth::containers::{Container, gzip, volumes};
use synth::{Config, Mail, World};

pub const LIST: &str = "llvm-commits";
pub const WEEKS: usize = 52;
/// Patches are runs of source text this long, which compress about 4 to 1.
const HUNK: usize = 4096;

pub struct Archives {
    pub folder: PathBuf,
    pub world: World,
    /// Real source text, as added lines of a patch.
    patch_text: Vec<u8>,
}

/// A year and a week of mail as heavy as LLVM's.
pub fn config() -> Config {
    Config {
        seed: 1,
        weeks: WEEKS as u32 + 1,
        prs_a_week: 880,
        people: 2000,
        patch_bytes: 69_000,
        premerge: true,
        direct_mail: false,
        mix: synth::Mix { breakages: 0.06, noise: 2.2, ..synth::Mix::USUAL },
    }
}

impl Archives {
    pub fn simulate(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Archives {
            folder: folder.to_owned(),
            world: synth::generate(&config()),
            patch_text: patch_text()?,
        })
    }

    pub fn write_if_missing(&self) -> io::Result<()> {
        if !self.folder.join("complete").exists() {
            eprintln!("writing 16 GB of archives to {}", self.folder.display());
            self.write_all()?;
            File::create(self.folder.join("complete"))?;
        }
        Ok(())
    }

    /// The mail of each whole week: a year, and one more.
    pub fn weeks(&self) -> Vec<Vec<&Mail>> {
        volumes(&self.world, LIST).into_values().skip(1).take(WEEKS + 1).collect()
    }

    pub fn files(&self, extension: &str, weeks: std::ops::Range<usize>) -> Vec<PathBuf> {
        weeks.map(|week| self.folder.join(format!("{week:02}.{extension}"))).collect()
    }

    /// A pipermail volume, with every patch `scale` times its size.
    pub fn write_volume(
        &self,
        mails: &[&Mail],
        scale: usize,
        out: &mut impl Write,
    ) -> io::Result<()> {
        for mail in mails {
            out.write_all(Container::Pipermail.write(mail, LIST).as_bytes())?;
            let mut rng = fastrand::Rng::with_seed(mail.time.timestamp() as u64);
            for _ in 0..(mail.patch_bytes * scale).div_ceil(HUNK) {
                let start = rng.usize(..self.patch_text.len() - HUNK);
                [b"+", &self.patch_text[start..start + HUNK], b"\n"]
                    .into_iter()
                    .try_for_each(|part| out.write_all(part))?;
            }
        }
        Ok(())
    }

    /// About `bytes` of source text, as added lines.
    pub fn patch(&self, seed: usize, bytes: usize) -> String {
        let start = fastrand::Rng::with_seed(seed as u64).usize(..self.patch_text.len() - bytes);
        format!("+{}\n", String::from_utf8_lossy(&self.patch_text[start..start + bytes]))
    }

    fn write_all(&self) -> io::Result<()> {
        let paths =
            self.files("txt", 0..WEEKS + 1).into_iter().zip(self.files("txt.gz", 0..WEEKS + 1));
        self.weeks().iter().zip(paths).par_bridge().try_for_each(|(mails, (plain, gzipped))| {
            let mut volume = Vec::new();
            self.write_volume(mails, 1, &mut volume)?;
            fs::write(plain, &volume).and(fs::write(gzipped, gzip(&volume)))
        })?;
        let mut joined = File::create(self.folder.join("joined.txt"))?;
        self.files("txt", 0..10)
            .iter()
            .try_for_each(|week| io::copy(&mut File::open(week)?, &mut joined).map(drop))?;

        // A message whose last line never ends.
        let (head, run) = (
            gzip(Container::Pipermail.write(self.weeks()[0][0], LIST).as_bytes()),
            gzip(&vec![b'x'; 100_000_000]),
        );
        fs::write(self.folder.join("line.gz"), [head.clone(), run.repeat(20)].concat())?;
        fs::write(self.folder.join("bomb.gz"), [head, run.repeat(100)].concat())?;
        [10_000, 100_000].into_iter().try_for_each(|count| self.write_one_signature(count))
    }

    /// Reports of one failure, each on its own PR, by a few authors and a minute apart.
    fn write_one_signature(&self, count: i64) -> io::Result<()> {
        let mut out = BufWriter::new(File::create(self.folder.join(format!("same-{count}.txt")))?);
        for pr in 1..=count {
            let failure = synth::Failure {
                pr: Some(pr),
                builder: "sim-builder".into(),
                url: format!("https://buildbot.example/#/builders/1/builds/{pr}"),
                log: "Step 1 (test) failure: test\nFAIL: LLVM :: sim.ll (1 of 2)\nLLVM ERROR: simulated".into(),
                ..synth::Failure::default()
            };
            let created = format!(
                "\nhttps://github.com/sim-dev-{} created https://github.com/llvm/llvm-project/pull/{pr}\n",
                3 * pr / count
            );
            for body in [created, synth::report_body(&failure)] {
                let time = self.world.mails[0].time + TimeDelta::minutes(pr);
                let mail = Mail {
                    subject: format!("[llvm] Simulated (PR #{pr})"),
                    time,
                    body,
                    ..Mail::default()
                };
                out.write_all(Container::Pipermail.write(&mail, LIST).as_bytes())?;
            }
        }
        out.flush()
    }
}

/// The C and Rust sources of some of this crate's dependencies, which cargo has already downloaded.
fn patch_text() -> io::Result<Vec<u8>> {
    let metadata = std::process::Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1"])
        .output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout)?;
    let manifests = metadata["packages"].as_array().into_iter().flatten().filter_map(|package| {
        let name = package["name"].as_str()?;
        let is_wanted = ["polars", "regex", "zstd", "liblzma", "lz4", "rustls", "tokio", "clap"]
            .iter()
            .any(|start| name.starts_with(start));
        Path::new(package["manifest_path"].as_str()?).parent().filter(|_| is_wanted)
    });
    let mut text = Vec::new();
    for entry in
        manifests.flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name()).flatten()
    {
        if entry
            .path()
            .extension()
            .is_some_and(|extension| ["c", "h", "rs"].iter().any(|wanted| extension == *wanted))
        {
            fs::read(entry.path())?
                .split_inclusive(|byte| *byte == b'\n')
                .for_each(|line| text.extend([b"+", line].concat()));
        }
    }
    Ok(text)
}
