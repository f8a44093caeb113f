//! Instants, which are all in UTC, and how those that are unknown sort.

pub type Time = chrono::DateTime<chrono::Utc>;

/// ISO 8601, as every text output writes a time.
pub fn iso(time: Time) -> String {
    time.format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn now() -> Time {
    std::time::SystemTime::now().into()
}

/// The earlier of the times that are known.
pub fn earliest(a: Option<Time>, b: Option<Time>) -> Option<Time> {
    a.into_iter().chain(b).min()
}

/// A key that sorts by time, with the undated last.
pub fn dated_first(time: Option<Time>) -> (bool, Option<Time>) {
    (time.is_none(), time)
}
