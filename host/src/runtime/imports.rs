//! Everything that the component can call.

use fortitape_driver::{Call, Progress};
use wasmtime::{
    Result,
    component::{Component, HasSelf, Linker},
    format_err,
};

use super::{Guest, fortitape::tools::host as wit};

fortitape_interface::convert_bindings!(wit);

pub fn add(linker: &mut Linker<Guest>, component: &Component) -> Result<()> {
    // Rust's standard library imports more of WASI than the tools use. Using any of it is a trap,
    // apart from an empty environment and a constant seed for hash maps.
    linker.define_unknown_imports_as_traps(component)?;
    linker.allow_shadowing(true);
    let imports = component.component_type();
    for (name, _) in imports.imports(component.engine()) {
        if name.starts_with("wasi:cli/environment@") {
            linker
                .instance(name)?
                .func_wrap("get-environment", |_, ()| Ok((Vec::<(String, String)>::new(),)))?;
        } else if name.starts_with("wasi:random/insecure-seed@") {
            linker.instance(name)?.func_wrap("insecure-seed", |_, ()| Ok(((0u64, 0u64),)))?;
        }
    }
    wit::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

impl Guest {
    fn call(&mut self) -> Result<&mut Call> {
        self.call.as_mut().ok_or_else(|| format_err!("an import was used outside a call"))
    }
}

impl wit::Host for Guest {
    fn targets(&mut self) -> Result<Vec<wit::Target>> {
        Ok(self.call()?.targets().iter().cloned().map(Into::into).collect())
    }

    fn send(&mut self, batch: Vec<wit::Request>) -> Result<Vec<Result<wit::Response, wit::Failure>>> {
        if !batch.is_empty() {
            self.limits.on_request();
        }
        let answers = self.call()?.send(batch.into_iter().map(Into::into).collect())?;
        Ok(answers.into_iter().map(|answer| answer.map(Into::into).map_err(Into::into)).collect())
    }

    fn setting(&mut self, name: String) -> Result<Option<String>> {
        Ok(self.call()?.setting(&name)?)
    }

    fn now(&mut self) -> Result<u64> {
        Ok(self.call()?.now())
    }

    fn sleep(&mut self, milliseconds: u64) -> Result<()> {
        Ok(self.call()?.sleep(milliseconds)?)
    }

    fn random(&mut self, length: u32) -> Result<Vec<u8>> {
        Ok(self.call()?.random(length)?)
    }

    fn progress(&mut self, message: String, done: f64, total: Option<f64>) -> Result<()> {
        self.call()?.report(Progress { message, done, total });
        Ok(())
    }

    fn conceal(&mut self, pointers: Vec<String>) -> Result<()> {
        Ok(self.call()?.conceal(&pointers)?)
    }

    fn recall(&mut self, target: String, key: String) -> Result<Result<Option<String>, wit::Failure>> {
        Ok(self.call()?.recall(&target, &key)?.map_err(Into::into))
    }

    fn remember(
        &mut self,
        target: String,
        key: String,
        note: Option<String>,
    ) -> Result<Result<(), wit::Failure>> {
        Ok(self.call()?.remember(&target, &key, note.as_deref())?.map_err(Into::into))
    }

    fn crashed(&mut self, message: String) -> Result<()> {
        self.panic_message = Some(message);
        Ok(())
    }
}
