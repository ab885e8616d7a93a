//! A table of either product, as far as a cassette holds it.

use std::{collections::BTreeMap, ops::RangeInclusive};

use fortitape_interface::{Answer, Body};
use serde_json::{Value, value::RawValue};

pub type Tables = BTreeMap<Place, Table>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Empty for what belongs to no VDOM.
    pub vdom: String,
    pub table: String,
}

pub struct Table {
    pub rows: Vec<Row>,
    /// Why a row that is not here may still exist.
    pub gap: Option<String>,
    /// Despite the gap, it has every row whose `createDate` is within these epoch seconds.
    pub window: Option<RangeInclusive<f64>>,
    /// Whether the first row that matches decides.
    pub is_ordered: bool,
    /// Takes out of a row what changes by itself.
    pub settle: fn(Value) -> Value,
}

pub struct Row {
    pub key: String,
    /// Kept as text, which is a tenth of the size and mostly the same on both sides.
    pub json: String,
}

impl Table {
    pub fn unread(reason: impl Into<String>) -> Self {
        Self {
            rows: Vec::new(),
            gap: Some(reason.into()),
            window: None,
            is_ordered: false,
            settle: std::convert::identity,
        }
    }

    pub fn is_read(&self) -> bool {
        self.gap.is_none() || self.window.is_some() || !self.rows.is_empty()
    }

    /// Whether this row of the other side would be here if it existed.
    pub fn would_hold(&self, row: &Row) -> bool {
        let created = || shallow(&row.json).get("createDate")?.get().parse().ok();
        self.gap.is_none()
            || self.window.as_ref().is_some_and(|window| created().is_some_and(|it| window.contains(&it)))
    }

    pub fn value(&self, row: &Row) -> Value {
        (self.settle)(row.parsed())
    }
}

impl Row {
    /// Its key is the first of `keys` that it has.
    pub fn new(json: &RawValue, keys: &[&str]) -> Self {
        let fields = shallow(json.get());
        let key = keys.iter().find_map(|key| fields.get(*key)).map(|key| text(key));
        Self { key: key.unwrap_or_default(), json: json.get().to_owned() }
    }

    pub fn name(&self) -> String {
        let fields = shallow(&self.json);
        let name = ["name", "itemValue", "value", "hostname"].into_iter().find_map(|key| fields.get(key));
        name.map(|name| text(name))
            .filter(|name| *name != self.key && !self.key.is_empty())
            .unwrap_or_default()
    }

    fn parsed(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_else(|_| self.json.as_str().into())
    }
}

/// The fields of an object, unparsed. Anything else has none.
pub fn shallow(json: &str) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(json).unwrap_or_default()
}

/// A string's content, or any other value but null as written.
pub fn text(value: &RawValue) -> String {
    serde_json::from_str::<Option<String>>(value.get())
        .map_or_else(|_| value.get().to_owned(), Option::unwrap_or_default)
}

/// The body of a successful reply, or the reason that there is none.
pub fn body(answer: Answer) -> Result<Body, String> {
    match answer {
        Ok(reply) if reply.is_success() => Ok(reply.body),
        Ok(reply) => Err(refusal(reply.status.into())),
        Err(_) => Err("failed: no reply".to_owned()),
    }
}

pub fn refusal(status: u64) -> String {
    let kind = match status {
        401 | 403 => "denied",
        404 | 405 => "unsupported",
        _ => "failed",
    };
    format!("{kind}: http={status}")
}
