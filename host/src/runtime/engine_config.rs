//! Shared with the build script: precompiled code loads only under the settings that made it.

pub fn engine_config() -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config.epoch_interruption(true);
    config.generate_address_map(false);
    config.wasm_backtrace_max_frames(None);
    // Traps do not unwind through the component, and registering the tables slows every start.
    config.native_unwind_info(cfg!(windows));
    config
}
