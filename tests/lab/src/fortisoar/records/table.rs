//! Everything under `/api/3`: tables of sparse rows whose links are stored as IRIs.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use crate::fortisoar::call::{Object, items, text};
use crate::fortisoar::ids;

#[derive(Clone, PartialEq)]
pub enum Kind {
    Plain,
    /// Data held in the row but shown only with `$relationships`, such as a module's attributes.
    Nested,
    /// An IRI that stays one in replies.
    Reference(String),
    Link(String),
    Links(String),
    Picklist(String),
    Picklists(String),
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub required: bool,
    pub searchable: bool,
    pub default: Value,
}

impl Field {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind, required: false, searchable: name == "name", default: Value::Null }
    }

    /// The table that this field's IRIs point into.
    pub fn target(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain | Kind::Nested => None,
            Kind::Reference(table) | Kind::Link(table) | Kind::Links(table) => Some(table),
            Kind::Picklist(_) | Kind::Picklists(_) => Some("picklists"),
        }
    }

    pub fn is_many(&self) -> bool {
        matches!(self.kind, Kind::Links(_) | Kind::Picklists(_))
    }
}

#[derive(Clone, Default)]
pub struct Schema {
    pub type_name: String,
    pub fields: Vec<Field>,
    /// A published module: it drops undeclared keys, tracks changes and needs a role grant.
    pub is_module: bool,
    pub soft_delete: bool,
    pub unique: Vec<String>,
}

impl Schema {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

#[derive(Clone, Default)]
pub struct Table {
    pub schema: Schema,
    rows: BTreeMap<u64, Object>,
    by_uuid: HashMap<String, u64>,
    last_id: u64,
}

impl Table {
    pub fn rows(&self) -> impl Iterator<Item = &Object> {
        self.rows.values()
    }

    pub fn get(&self, uuid: &str) -> Option<&Object> {
        self.rows.get(self.by_uuid.get(uuid)?)
    }

    pub fn get_mut(&mut self, uuid: &str) -> Option<&mut Object> {
        self.rows.get_mut(self.by_uuid.get(uuid)?)
    }

    pub fn find(&self, key: &str, value: &str) -> Option<&Object> {
        self.rows().find(|row| text(row, key) == value)
    }

    pub fn remove(&mut self, uuid: &str) -> Option<Object> {
        self.rows.remove(&self.by_uuid.remove(uuid)?)
    }
}

pub fn is_deleted(row: &Object) -> bool {
    row.get("deletedAt").is_some_and(|date| !date.is_null())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// A record inside another one: its own links stay IRIs.
    Embedded,
    Record,
    Relationships,
}

#[derive(Default)]
pub struct Store(pub BTreeMap<String, Table>);

impl Store {
    /// A table that the lab is known to have.
    pub fn table(&self, name: &str) -> &Table {
        &self.0[name]
    }

    pub fn table_mut(&mut self, name: &str) -> &mut Table {
        self.0.entry(name.into()).or_default()
    }

    /// Stores a row as given, with an id and, unless it has one, a uuid. Returns the uuid.
    pub fn insert(&mut self, name: &str, mut row: Object) -> String {
        let table = self.table_mut(name);
        table.last_id += 1;
        let id = table.last_id;
        let uuid = match text(&row, "uuid") {
            "" => ids::uuid(&format!("{name} {id}")),
            given => given.to_owned(),
        };
        row.insert("uuid".into(), json!(uuid));
        row.insert("id".into(), json!(id));
        table.by_uuid.insert(uuid.clone(), id);
        table.rows.insert(id, row);
        uuid
    }

    /// The row that an IRI names, unless it is gone or in the recycle bin.
    pub fn follow(&self, table: &str, link: &Value) -> Option<&Object> {
        self.0.get(table)?.get(ids::tail(link.as_str()?)).filter(|row| !is_deleted(row))
    }

    pub fn render(&self, name: &str, row: &Object, depth: Depth) -> Object {
        let schema = &self.table(name).schema;
        let mut shown = Object::new();
        shown.insert("@id".into(), json!(ids::iri(name, text(row, "uuid"))));
        shown.insert("@type".into(), json!(schema.type_name));
        for field in &schema.fields {
            let stored = row.get(&field.name).unwrap_or(&Value::Null);
            if let Some(value) = self.render_field(field, stored, depth) {
                shown.insert(field.name.clone(), value);
            }
        }
        for (key, value) in row {
            if !shown.contains_key(key) && schema.field(key).is_none() {
                shown.insert(key.clone(), value.clone());
            }
        }
        shown
    }

    fn render_field(&self, field: &Field, stored: &Value, depth: Depth) -> Option<Value> {
        let embed = |link: &Value| {
            let table = field.target()?;
            Some(Value::Object(self.render(table, self.follow(table, link)?, Depth::Embedded)))
        };
        match field.kind {
            Kind::Nested | Kind::Links(_) if depth != Depth::Relationships => None,
            Kind::Nested => Some(json!(items(stored))),
            Kind::Link(_) if depth == Depth::Embedded => Some(stored.clone()),
            Kind::Plain | Kind::Reference(_) => Some(stored.clone()),
            Kind::Link(_) | Kind::Picklist(_) => Some(embed(stored).unwrap_or_default()),
            Kind::Links(_) | Kind::Picklists(_) => Some(items(stored).iter().filter_map(embed).collect()),
        }
    }
}
