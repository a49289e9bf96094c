#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| agent_loop::fuzzing::markers(text));
