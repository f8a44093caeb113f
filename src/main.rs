use std::process::ExitCode;

// The system's allocator took a sixth of a run: mail is many small strings, freed on other threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    buildsift::run(std::env::args_os())
}
