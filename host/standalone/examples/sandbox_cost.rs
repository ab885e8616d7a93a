//! Times one replayed call in the component and in the same tools built natively, for the benchmark.
//! Both go through the same driver and player. It prints each side's milliseconds as JSON.

#[path = "../src/linked.rs"]
mod linked;

use std::{env, fs, sync::Arc, time::Instant};

use anyhow::{bail, ensure};
use fortitape::{Options, Toolbox};
use fortitape_driver::{Backend, Choices, Control, Driver, Replay};
use serde_json::{Value, json};

fn main() -> anyhow::Result<()> {
    let [cassette, tool, arguments, rounds] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: sandbox_cost CASSETTE TOOL JSON ROUNDS");
    };
    let arguments: Value = serde_json::from_str(arguments)?;
    let (choices, control) = (Choices::default(), Control::default());
    let replay = Replay::new(vec![(cassette.clone(), fs::read(cassette)?.into())], &choices)?;
    let driver = Driver::new(&linked::Linked, Backend::Replay(Arc::new(replay)), &choices);
    let toolbox = Toolbox::replay(&[cassette], Options::default())?;

    let (mut native_ms, mut component_ms) = (Vec::new(), Vec::new());
    for _ in 0..rounds.parse()? {
        let native =
            timed(&mut native_ms, || driver.run(driver.prepare(tool, arguments.clone())?, &control))?;
        let component = timed(&mut component_ms, || toolbox.call_with(tool, arguments.clone(), &control));
        ensure!(native.error.is_none(), "{}", native.json);
        ensure!(native.json == component.json, "the two sides gave different results");
    }
    println!("{}", json!({"native": native_ms, "component": component_ms}));
    Ok(())
}

fn timed<T>(milliseconds: &mut Vec<f64>, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let result = work();
    milliseconds.push(began.elapsed().as_secs_f64() * 1000.0);
    result
}
