//! Picklists: the appliance stores an item's IRI, and people use its label.

mod tools;

use std::cell::OnceCell;

use fortitape_interface::{ErrorType, Request, ToolError, did_you_mean};
use serde::Deserialize;
pub use tools::{GetPicklistValues, ListPicklists, ResolvePicklist};

use super::{
    api::{FortiSoar, Freshness, Reply, RequestExt, null_as_empty},
    input::unknown,
};
use crate::Result;

pub const ITEM_IRI: &str = "/api/3/picklists/";

/// Every picklist. The replies are parsed on first use, which many calls never reach.
pub struct Picklists<'a> {
    api: &'a FortiSoar,
    replies: [Reply; 2],
    parsed: OnceCell<Result<(Vec<Name>, Vec<Item>)>>,
}

#[derive(Deserialize)]
struct Name {
    #[serde(rename = "@id")]
    iri: String,
    #[serde(deserialize_with = "null_as_empty")]
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    #[serde(rename = "@id")]
    pub iri: String,
    item_value: Option<String>,
    uuid: Option<String>,
    order_index: Option<i64>,
    #[serde(default)]
    list_name: serde_json::Value,
}

impl Item {
    pub fn label(&self) -> &str {
        self.item_value.as_deref().unwrap_or_default()
    }
}

pub struct Picklist<'a> {
    name: &'a str,
    items: Vec<&'a Item>,
}

impl<'a> Picklists<'a> {
    pub fn requests(api: &FortiSoar, freshness: Freshness) -> [Request; 2] {
        ["/api/3/picklist_names", "/api/3/picklists"]
            .map(|path| api.get(path).all().with_freshness(freshness))
    }

    pub fn from_replies(api: &'a FortiSoar, replies: [Reply; 2]) -> Self {
        Self { api, replies, parsed: OnceCell::new() }
    }

    pub fn load(api: &'a FortiSoar, freshness: Freshness) -> Result<Self> {
        Ok(Self::from_replies(api, api.read_all(Self::requests(api, freshness))?))
    }

    fn parsed(&self) -> Result<&(Vec<Name>, Vec<Item>)> {
        let [names, items] = &self.replies;
        let parse = || Ok((names.members(self.api)?, items.members(self.api)?));
        self.parsed.get_or_init(parse).as_ref().map_err(Clone::clone)
    }

    pub fn names(&self) -> Result<impl Iterator<Item = &str>> {
        Ok(self.parsed()?.0.iter().map(|list| list.name.as_str()))
    }

    pub fn items(&self) -> Result<&[Item]> {
        Ok(&self.parsed()?.1)
    }

    pub fn named(&self, name: &str) -> Result<Picklist<'_>> {
        let (names, items) = self.parsed()?;
        let exact = names.iter().find(|list| list.name == name);
        let Some(list) = exact.or_else(|| names.iter().find(|list| list.name.eq_ignore_ascii_case(name)))
        else {
            return Err(unknown("picklist", name, self.names()?));
        };
        let belongs = |item: &&Item| *item.list_name.get("@id").unwrap_or(&item.list_name) == *list.iri;
        Ok(Picklist { name: &list.name, items: items.iter().filter(belongs).collect() })
    }
}

impl<'a> Picklist<'a> {
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// By label, IRI or uuid. Case is ignored unless it tells two labels apart.
    pub fn find(&self, value: &str) -> Option<&'a Item> {
        let items = || self.items.iter().copied();
        let lower = value.to_lowercase();
        items()
            .find(|item| item.label() == value || item.iri == value || item.uuid.as_deref() == Some(value))
            .or_else(|| items().find(|item| item.label().to_lowercase() == lower))
    }

    pub fn resolve(&self, field: &str, value: &str) -> Result<&'a Item> {
        self.find(value).ok_or_else(|| self.miss(field, value))
    }

    fn miss(&self, field: &str, value: &str) -> ToolError {
        let labels: Vec<&str> = self.items.iter().map(|item| item.label()).collect();
        let hint = did_you_mean(value, labels.iter().copied());
        let Self { name, .. } = self;
        ErrorType::PicklistResolutionError
            .because(format!(
                "'{value}' is not a value of the picklist {name}, which the field '{field}' uses.{hint} \
                 The values are: {}.",
                labels.join(", ")
            ))
            .with("field", field)
            .with("value", value)
            .with("picklist", *name)
            .with("valid_values", labels)
    }
}
