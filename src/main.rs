use std::process::ExitCode;

// The system's allocator took a sixth of a run: mail is many small strings, freed on other threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator keeps freed memory for a second by default, which raises a year's peak by a tenth.
const PURGE_DELAY_MS: std::ffi::c_long = 100;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    buildsift::run(std::env::args_os())
}
