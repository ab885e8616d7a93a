//! Caps on what one instance may use.

use std::{thread, time::Duration};

use fortitape_interface::ErrorType;
use wasmtime::{Engine, ResourceLimiter, UpdateDeadline};

const MEMORY_BYTES: usize = 1 << 30;
const TICK: Duration = Duration::from_millis(250);
/// A minute of computing. Ticks that pass while the tool waits for the host count as one.
const TICKS_BETWEEN_REQUESTS: u32 = 240;

#[derive(Default)]
pub struct Limits {
    ticks: u32,
}

impl Limits {
    pub fn on_tick(&mut self) -> wasmtime::Result<UpdateDeadline> {
        self.ticks += 1;
        if self.ticks > TICKS_BETWEEN_REQUESTS {
            let seconds = (TICK * TICKS_BETWEEN_REQUESTS).as_secs();
            return Err(ErrorType::LimitExceeded
                .because(format!("The tool computed for over {seconds} seconds."))
                .into());
        }
        Ok(UpdateDeadline::Continue(1))
    }

    /// A long wait is many short computations; the cap on requests bounds their number.
    pub fn on_request(&mut self) {
        self.ticks = 0;
    }
}

impl ResourceLimiter for Limits {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > MEMORY_BYTES {
            let message = format!("The tool needed over {} MiB of memory.", MEMORY_BYTES >> 20);
            return Err(ErrorType::LimitExceeded.because(message).into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true)
    }
}

pub fn start_clock(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.clone();
    let tick = move || {
        loop {
            thread::sleep(TICK);
            engine.increment_epoch();
        }
    };
    thread::Builder::new().name("fortitape-epoch".to_owned()).spawn(tick).map(drop)
}
