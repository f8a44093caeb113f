#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| buildsift_fuzz::messages(data));
