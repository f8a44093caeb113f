//! The rows that sum builds by day, so that statistics never read the millions of them.

use super::{Time, row};

/// Declares a row with the columns that both tables have, and then its own.
macro_rules! day_row {
    ($name:ident { $($own:tt)* }) => {
        row! {
            #[derive(Debug, Default, Clone)]
            pub struct $name {
                /// The builder's name.
                pub builder: String as Label,
                /// The day's first moment.
                pub start: Time,
                /// The builds that finished.
                pub builds: i64,
                /// Those that passed or failed.
                pub rated_builds: i64,
                /// Those that failed.
                pub failed_builds: i64,
                /// Those that failed after a pass.
                pub turned_red: i64,
                /// The time that the builder was red.
                pub red_hours: f64,
                /// The turns to red, in a week that the mail covers.
                pub turns_in_mail: i64,
                /// The turns to red that drew a report.
                pub reported_turns: i64,
                /// The page of the day's last failed build.
                pub last_failure_url: Option<String> as Fact,
                /// The turns to red with a known cause. Null unless logs were fetched.
                pub explained_turns: Option<i64>,
                /// The builds that passed or failed after a pass.
                pub builds_after_pass: i64,
                /// The failures between two passes, with no likely fix between.
                pub flakes: i64,
                $($own)*
            }
        }
    };
}

day_row!(BuilderDay {});
day_row!(WorkerDay {
    /// The machine that ran the builds. The time that a builder is red counts for the last to fail.
    pub worker: Option<String> as Machine,
});

impl BuilderDay {
    /// Takes in one of the builder's workers, in the order of their last failures.
    pub fn add(&mut self, day: &WorkerDay) {
        self.builds += day.builds;
        self.rated_builds += day.rated_builds;
        self.failed_builds += day.failed_builds;
        self.turned_red += day.turned_red;
        self.red_hours += day.red_hours;
        self.turns_in_mail += day.turns_in_mail;
        self.reported_turns += day.reported_turns;
        self.last_failure_url = day.last_failure_url.clone().or(self.last_failure_url.take());
        self.explained_turns =
            day.explained_turns.map(|own| own + self.explained_turns.unwrap_or(0));
        self.builds_after_pass += day.builds_after_pass;
        self.flakes += day.flakes;
    }
}
