//! The precompiled component. It is linked once, and every call gets a fresh instance.

mod engine_config;
mod imports;
mod limits;
mod precompiled;

use std::sync::OnceLock;

use fortitape_driver::Call;
use fortitape_interface::{ErrorType, ToolError};
use limits::Limits;
use wasmtime::{PoolConcurrencyLimitError, Store, component::Linker};

wasmtime::component::bindgen!({ path: "wit", world: "tools", imports: { default: trappable } });

/// The tools as a WASI component, for other hosts.
pub static COMPONENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tools.wasm"));

/// Runs the tools in the component, which is loaded when it is first needed.
pub struct Sandbox;

struct Runtime {
    linked: ToolsPre<Guest>,
}

/// The state of one instance.
struct Guest {
    /// None while the component only describes its tools.
    call: Option<Call>,
    limits: Limits,
    panic_message: Option<String>,
}

impl fortitape_driver::Tools for Sandbox {
    fn list(&self) -> Result<String, ToolError> {
        Runtime::shared()?.run(None, |tools, store| tools.call_list_tools(store)).0
    }

    fn describe(&self, name: &str) -> Result<Option<String>, ToolError> {
        Runtime::shared()?.run(None, |tools, store| tools.call_describe_tool(store, name)).0
    }

    fn call(&self, call: Call) -> (Result<Result<String, String>, ToolError>, Call) {
        let runtime = match Runtime::shared() {
            Ok(runtime) => runtime,
            Err(error) => return (Err(error), call),
        };
        let (name, arguments) = call.name_and_arguments();
        let (result, call) =
            runtime.run(Some(call), |tools, store| tools.call_call_tool(store, &name, &arguments));
        (result, call.expect("the store gives back the call that it was given"))
    }
}

impl Runtime {
    fn shared() -> Result<&'static Self, ToolError> {
        static RUNTIME: OnceLock<Result<Runtime, ToolError>> = OnceLock::new();
        let load =
            || Self::load().map_err(|error| internal(format!("The component did not load: {error:#}")));
        RUNTIME.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn load() -> wasmtime::Result<Self> {
        let component = precompiled::load()?;
        let engine = component.engine();
        let mut linker = Linker::new(engine);
        imports::add(&mut linker, &component)?;
        limits::start_clock(engine)?;
        Ok(Self { linked: ToolsPre::new(linker.instantiate_pre(&component)?)? })
    }

    fn run<T>(
        &self,
        call: Option<Call>,
        export: impl FnOnce(&Tools, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> (Result<T, ToolError>, Option<Call>) {
        let mut store =
            Store::new(self.linked.engine(), Guest { call, limits: Limits::default(), panic_message: None });
        store.limiter(|guest| &mut guest.limits);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|mut store| {
            let guest = store.data_mut();
            guest.call.as_ref().map(Call::check_cancelled).transpose()?;
            guest.limits.on_tick()
        });
        let result = self.linked.instantiate(&mut store).and_then(|tools| export(&tools, &mut store));
        let Guest { call, panic_message, .. } = store.into_data();
        let explain = |trap: wasmtime::Error| match trap.downcast::<ToolError>() {
            Ok(stop) => stop,
            Err(full) if full.is::<PoolConcurrencyLimitError>() => ErrorType::LimitExceeded.because(format!(
                "{} calls are running. Try again when one has ended.",
                precompiled::MAX_INSTANCES
            )),
            Err(trap) => internal(format!(
                "The tool crashed: {}",
                panic_message.unwrap_or_else(|| format!("{trap:#}"))
            )),
        };
        (result.map_err(explain), call)
    }
}

fn internal(message: impl ToString) -> ToolError {
    ErrorType::InternalError.because(message.to_string())
}
