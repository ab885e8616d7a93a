//! Describes the tools now, so that the component holds the descriptions and not the code that
//! makes them. That code is larger, and would run on every call.

use std::{env, fmt::Write, fs, io, path::Path};

fn main() -> io::Result<()> {
    let mut table = String::new();
    for name in fortitape_core::tool_names() {
        let description = fortitape_core::describe_tool(name).expect("every tool has a description");
        let signature = fortitape_core::signature(name).expect("every tool has a signature");
        let _ = writeln!(
            table,
            "Described {{ name: {name:?}, description: {description:?}, signature: {signature:?} }},"
        );
    }
    println!("cargo::rerun-if-changed=build.rs");
    let out_dir = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out_dir).join("catalogue.rs"), format!("&[{table}]"))
}
