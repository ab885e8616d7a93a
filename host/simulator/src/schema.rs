//! What the appliance says about its modules. Loose parts are `Value`s, because it writes an empty
//! one as `[]`, `""` or null.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::record::items;

#[derive(Default)]
pub struct Schema {
    pub modules: Vec<Module>,
    /// By IRI.
    pub picklist_items: HashMap<String, Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Module {
    #[serde(rename = "type")]
    pub name: String,
    #[serde(rename = "module")]
    plural: Option<String>,
    parent_type: Option<String>,
    pub attributes: Vec<Field>,
    pub descriptions: Value,
    pub default_sort: Value,
    pub soft_deleteable: Option<bool>,
    unique_constraint: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Field {
    pub name: String,
    /// How it is stored, or the module that it links to.
    #[serde(rename = "type")]
    pub storage: String,
    pub form_type: Option<String>,
    collection: Option<bool>,
    pub searchable: Option<bool>,
    inversed_field: Option<String>,
    pub default_value: Value,
    validation: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Json,
    Picklist,
    MultiSelect,
    Link,
    /// A to-many link, which records show only when asked to.
    Links,
}

impl Schema {
    pub fn new(declared: Vec<Module>, picklist_items: Vec<Value>) -> Self {
        let mut modules = declared.clone();
        for module in &mut modules {
            let parent = declared.iter().find(|parent| Some(&parent.name) == module.parent_type.as_ref());
            module.attributes.extend(parent.into_iter().flat_map(|parent| parent.attributes.clone()));
        }
        let by_iri = |item: Value| Some((item["@id"].as_str()?.to_owned(), item));
        Self { modules, picklist_items: picklist_items.into_iter().filter_map(by_iri).collect() }
    }

    pub fn module(&self, name: &str) -> Option<&Module> {
        self.modules.iter().find(|module| module.path() == name || module.name == name)
    }

    pub fn field(&self, module: &str, name: &str) -> Option<&Field> {
        self.module(module)?.field(name)
    }

    /// The module that a link leads to, as IRIs name it.
    pub fn target<'a>(&'a self, link: &'a Field) -> &'a str {
        self.module(&link.storage).map_or(&link.storage, Module::path)
    }

    /// The to-many field that shows the same link from its other end.
    pub fn inverse(&self, module: &Module, link: &Field) -> Option<&Field> {
        let fields = self.module(&link.storage)?.attributes.iter();
        let mut back = fields.filter(|field| field.kind() == Kind::Links && field.storage == module.name);
        match link.inversed_field.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => back.find(|field| field.name == name),
            None if link.kind() == Kind::Links => back.next().filter(|_| back.next().is_none()),
            None => back.find(|field| field.inversed_field.as_ref() == Some(&link.name)),
        }
    }
}

impl Module {
    /// What follows `/api/3/`.
    pub fn path(&self) -> &str {
        self.plural.as_deref().unwrap_or(&self.name)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.attributes.iter().find(|field| field.name == name)
    }

    pub fn fields_of(&self, kind: Kind) -> impl Iterator<Item = &Field> {
        self.attributes.iter().filter(move |field| field.kind() == kind)
    }

    /// Each set of fields whose values no two records may share.
    pub fn unique_keys(&self) -> Vec<Vec<&str>> {
        let constraints = items(&self.unique_constraint).iter().filter_map(Value::as_object).flatten();
        let columns =
            constraints.map(|(_, it)| items(&it["columns"]).iter().filter_map(Value::as_str).collect());
        columns.filter(|columns: &Vec<&str>| !columns.is_empty()).collect()
    }
}

impl Field {
    pub fn kind(&self) -> Kind {
        let form = self.form_type.as_deref().unwrap_or_default();
        let is_many = self.collection == Some(true) || matches!(form, "manyToMany" | "oneToMany");
        match self.storage.as_str() {
            "picklists" if is_many => Kind::MultiSelect,
            "picklists" => Kind::Picklist,
            "object" | "array" | "json" => Kind::Json,
            "string" | "text" | "integer" | "float" | "boolean" | "datetime" | "" => Kind::Plain,
            _ if is_many => Kind::Links,
            _ => Kind::Link,
        }
    }

    pub fn is_required(&self) -> bool {
        self.validation["required"] == true
    }
}
