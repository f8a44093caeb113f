//! How much mail was read, of which weeks, and which of its dates can be believed.

mod census;
mod dates;
mod weeks;

pub use census::{Census, odd_dates};
pub use dates::{FAR, OddDates};
pub use weeks::weeks_of;
