//! Lowers the peak of memory, where one stage's many small values give way to the next one's.

/// Freed memory stays with the thread that took it, until that thread hands it back.
pub fn release() {
    rayon::broadcast(|_| mimalloc::collect(true));
}
