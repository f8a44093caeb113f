//! Finds where failures come much closer together than chance would bring them.

use std::ops::Range;

/// A burst goes on for as long as this multiple of the usual rate fits better than the usual rate.
const MULTIPLE: f64 = 5.0;
/// It is over once the fit has fallen this far below its best.
const LULL: f64 = 5.0;
/// A log-likelihood ratio that chance reaches in fewer than one of 3,000 failures.
const SURPRISE: f64 = 8.0;
/// Two failures can come together by chance however rare they are.
pub const FEWEST: usize = 3;

/// `usual` has an item for each failure: how many would usually come in the time since the one before.
/// An infinite one keeps the two apart.
pub fn find(usual: &[f64]) -> Vec<Range<usize>> {
    let (mut bursts, mut start) = (Vec::new(), 0);
    while start < usual.len() {
        let (mut fit, mut best, mut end) = (0.0, 0.0, start + 1);
        for (next, usual) in usual.iter().enumerate().skip(start + 1) {
            fit += MULTIPLE.ln() - (MULTIPLE - 1.0) * usual;
            if fit > best {
                (best, end) = (fit, next + 1);
            } else if fit <= 0.0 || fit < best - LULL {
                break;
            }
        }
        if end - start >= FEWEST
            && is_surprising(end - start - 1, usual[start + 1..end].iter().sum())
        {
            bursts.push(start..end);
        }
        start = end;
    }
    bursts
}

/// Whether so many failures are far more than the usual number, which chance varies as Poisson's law says.
pub fn is_surprising(count: usize, usual: f64) -> bool {
    let count = count as f64;
    count > usual && count * (count / usual).ln() - (count - usual) >= SURPRISE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_leaves_out_the_stray_failures_around_it() {
        let usual = [1.0, 0.9, 1.2, 0.01, 0.02, 0.01, 0.03, 0.8, 1.1];
        assert_eq!(find(&usual), vec![Range { start: 2, end: 7 }]);
        assert!(find(&[1.0, 0.001, f64::INFINITY, 0.001]).is_empty());
    }

    #[test]
    fn chance_alone_seldom_makes_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        let usual = Vec::from_iter((0..100_000).map(|_| -(1.0 - rng.f64()).ln()));
        let found = find(&usual).len();
        assert!(found * 3000 < usual.len(), "{found}");
    }
}
