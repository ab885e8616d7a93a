//! The `FORTIGATE_*` variables of mcfortigate and the `FSR_*` ones of pyfsr.

use anyhow::{Context, bail};
use fortitape_interface::Product;
use serde_json::Value;

use super::{Entry, ReadFile, Variables, fields::Fields, given, instance};

const TARGETS: &str = "FORTIGATE_TARGETS";

pub fn from_variables(variables: &Variables, read_file: ReadFile) -> anyhow::Result<Vec<Entry>> {
    let mut entries = targets(variables, read_file)?;
    for (product, prefix) in [(Product::FortiGate, "FORTIGATE_"), (Product::FortiSoar, "FSR_")] {
        let mut fields = Fields::default();
        fields.add_variables(prefix, variables);
        if fields.get("url").is_none() {
            continue;
        }
        let host = || instance::url(&fields).ok()?.host_str().map(str::to_owned);
        let alias = match product {
            Product::FortiGate => given(variables, "FORTIGATE_NAME").map(str::to_owned).or_else(host),
            Product::FortiSoar => None,
        };
        let alias = alias.unwrap_or_else(|| {
            if product == Product::FortiSoar { "default" } else { "fortigate" }.to_owned()
        });
        let mut instance = instance::build(&alias, product, &fields, variables, read_file);
        if let Ok(instance) = &mut instance {
            instance.target.is_default = product == Product::FortiSoar;
        }
        entries.retain(|entry| (entry.product, &entry.alias) != (product, &alias));
        entries.push(Entry { alias, product, source: format!("the {prefix}* variables"), instance });
    }
    Ok(entries)
}

fn targets(variables: &Variables, read_file: ReadFile) -> anyhow::Result<Vec<Entry>> {
    let Some(json) = variables.get(TARGETS).filter(|json| !json.trim().is_empty()) else {
        return Ok(Vec::new());
    };
    let shape = r#"such as {"hq": {"host": "fw.example.com", "token": "..."}}"#;
    let parsed = serde_json::from_str(json).with_context(|| format!("{TARGETS} is not JSON {shape}"))?;
    let Value::Object(targets) = parsed else { bail!("{TARGETS} must be a JSON object {shape}") };
    let entry = |(alias, table): (String, Value)| {
        let build = || {
            let mut fields = Fields::default();
            fields.add_table(table.as_object().context("it must be a JSON object")?)?;
            instance::build(&alias, Product::FortiGate, &fields, variables, read_file)
        };
        let instance = build().with_context(|| format!("'{alias}' in {TARGETS}"));
        Entry { alias, product: Product::FortiGate, source: TARGETS.to_owned(), instance }
    };
    Ok(targets.into_iter().map(entry).collect())
}
