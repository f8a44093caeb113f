use std::process::ExitCode;

fn main() -> ExitCode {
    buildsift::run(std::env::args_os())
}
