use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use polars::prelude::*;
use serde_json::{Value, json};
use synth::containers::{Container, write_archive};
use synth::{Config, Failure, Mail, Time, World};

/// A temporary folder to run in.
pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    #[track_caller]
    pub fn exits_with_some_work_done(self) {
        assert!(matches!(self.code, Some(0 | 1)), "{self:?}");
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.out.contains(words), "no `{words}` on stdout in {self:?}");
        self
    }

    #[track_caller]
    pub fn warns(self, words: &str) -> Self {
        assert!(self.err.contains(words), "no `{words}` on stderr in {self:?}");
        assert!(!self.out.contains(words), "`{words}` is on stdout too in {self:?}");
        self
    }
}

pub fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Sandbox {
    pub fn new() -> Self {
        Sandbox(tempfile::tempdir().unwrap())
    }

    /// With the world's archive in `mail`.
    pub fn with(config: &Config) -> (Self, World) {
        let (sandbox, world) = (Sandbox::new(), synth::generate(config));
        write_archive(&world, &sandbox.path("mail")).unwrap();
        (sandbox, world)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    #[cfg(unix)]
    pub fn set_mode(&self, name: &str, mode: u32) {
        use std::os::unix::fs::PermissionsExt;
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at spaces; `~/` stands for the repository.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_buildsift"));
        command.args(
            line.split_whitespace()
                .map(|word| word.strip_prefix("~/").map_or(word.into(), repository)),
        );
        command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env("BUILDSIFT_TEST_HASTE", "100")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("COLUMNS");
        for proxy in ["all_proxy", "http_proxy", "https_proxy", "no_proxy"] {
            command.env_remove(proxy).env_remove(proxy.to_uppercase());
        }
        command
    }

    pub fn run(&self, line: &str) -> Run {
        finish(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json")).out).unwrap()
    }

    #[track_caller]
    pub fn stats(&self, arguments: &str) -> Vec<Value> {
        self.json(&format!("stats {arguments}")).as_array().unwrap().clone()
    }

    pub fn manifest(&self, dataset: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{dataset}/manifest.json"))).unwrap()
    }

    pub fn frame(&self, table: &str) -> DataFrame {
        ParquetReader::new(fs::File::open(self.path(&format!("{table}.parquet"))).unwrap())
            .finish()
            .unwrap()
    }

    /// The rows of a Parquet table, such as `out/failures`.
    pub fn table(&self, table: &str) -> Vec<Value> {
        let frame = self.frame(table);
        let row = |row| {
            frame
                .columns()
                .iter()
                .map(|column| (column.name().to_string(), value(column.get(row).unwrap())))
                .collect()
        };
        (0..frame.height()).map(row).collect()
    }

    /// Every file under a folder, with its bytes.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let entries = walkdir::WalkDir::new(&root)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        entries
            .map(|entry| {
                (
                    entry.path().strip_prefix(&root).unwrap().display().to_string(),
                    fs::read(entry.path()).unwrap(),
                )
            })
            .collect()
    }

    #[track_caller]
    pub fn assert_same_bytes(&self, one: &str, other: &str) {
        let (one, other) = (self.files(one), self.files(other));
        let differing: Vec<_> = one
            .keys()
            .chain(other.keys())
            .filter(|name| one.get(*name) != other.get(*name))
            .collect();
        assert!(differing.is_empty() && !one.is_empty(), "{differing:?}");
    }
}

fn value(cell: AnyValue<'_>) -> Value {
    match cell.as_borrowed() {
        AnyValue::Null => Value::Null,
        AnyValue::Int64(number) => json!(number),
        AnyValue::Float64(number) => json!(number),
        AnyValue::Boolean(flag) => json!(flag),
        AnyValue::Datetime(micros, ..) => iso(Time::from_timestamp_micros(micros)),
        AnyValue::Date(days) => json!(chrono::NaiveDate::from_epoch_days(days)),
        AnyValue::List(items) => items.rechunk().iter().map(value).collect(),
        // A stored text is compared by its words, which outlast a change of the compressor.
        AnyValue::Binary(bytes) => {
            json!(zstd::decode_all(bytes).unwrap_or_else(|_| bytes.to_vec()))
        }
        other => json!(other.get_str().unwrap()),
    }
}

/// Runs the cases side by side, for tests that mostly wait on a server.
pub fn each_at_once<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

pub fn iso(time: Option<Time>) -> Value {
    json!(time.map(|time| time.format("%Y-%m-%dT%H:%M:%SZ").to_string()))
}

/// Indexing gives null for a column that doesn't exist, so a check for null has to use this.
#[track_caller]
pub fn field<'a>(row: &'a Value, name: &str) -> &'a Value {
    row.get(name).unwrap_or_else(|| panic!("no column {name} in {row}"))
}

pub fn pick(row: &Value, columns: &[&str]) -> Value {
    columns.iter().map(|name| field(row, name).clone()).collect()
}

pub fn column(rows: &[Value], name: &str) -> Vec<Value> {
    rows.iter().map(|row| field(row, name).clone()).collect()
}

/// The column has to have several values, with the largest first.
#[track_caller]
pub fn assert_ranked_by(rows: &[Value], name: &str) {
    let values = Vec::from_iter(column(rows, name).iter().map(Value::as_f64));
    assert!(values.is_sorted_by(|a, b| a >= b) && values.first() > values.last(), "{values:?}");
}

/// llvm-ci's comment on PR `number` about the build `number`, sent `number` hours into 2025.
pub fn report(number: i64, builder: &str, log: &str) -> Mail {
    let failure = Failure {
        pr: Some(number),
        builder: builder.into(),
        url: format!("https://buildbot.example/#/builders/1/builds/{number}"),
        log: log.into(),
        ..Failure::default()
    };
    Mail {
        sender: "LLVM Continuous Integration".into(),
        time: Time::from_timestamp(1_735_689_600 + 3600 * number, 0).unwrap(),
        subject: format!("[llvm] A change (PR #{number})"),
        id: format!("<{number}@example.org>"),
        body: synth::report_body(&failure),
        ..Mail::default()
    }
}

pub fn compile_error(message: &str) -> String {
    format!(
        "Step 5 (build) failure: build (failure)\nFAILED: a.o\ncc -c a.cpp\n/w/llvm-project/llvm/lib/a.cpp:3:1: error: {message}"
    )
}

pub fn volume<'a>(mails: impl IntoIterator<Item = &'a Mail>) -> Vec<u8> {
    Container::Pipermail.write_all(mails, "llvm-commits")
}

/// A volume with a compile error on each of the PRs.
pub fn reports(numbers: std::ops::Range<i64>) -> Vec<u8> {
    volume(
        &numbers
            .map(|number| report(number, "b", &compile_error(&format!("error {number}"))))
            .collect::<Vec<_>>(),
    )
}
