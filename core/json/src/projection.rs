//! Builds only the wanted fields of wide records.

use serde_json::{Map, Value};

use crate::{Cursor, Fields, Malformed, Raw, Rows};

type Object = Map<String, Value>;

struct Projection<'a> {
    is_wanted: &'a dyn Fn(&str) -> bool,
    rows: Vec<Object>,
    is_malformed: bool,
}

/// Splits a JSON object into the rows under the key `list`, each with only its wanted fields, and
/// the rest of the object, in which that list is left empty.
pub fn project(
    json: &str,
    list: &str,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<(Vec<Object>, Object), Malformed> {
    let mut projection = Projection { is_wanted, rows: Vec::new(), is_malformed: false };
    let mut rest = Object::new();
    let mut cursor = Cursor::new(json);
    cursor.object(&mut |key, cursor| {
        let value = match key == list {
            true => cursor.rows(&mut projection).map(|_| Value::Array(Vec::new()))?,
            false => crate::value(cursor.value()?.json()).map_err(|_| Malformed)?,
        };
        rest.insert(key.to_owned(), value);
        Ok(())
    })?;
    cursor.end()?;
    if projection.is_malformed { Err(Malformed) } else { Ok((projection.rows, rest)) }
}

impl Rows for Projection<'_> {
    fn add(&mut self) -> &mut dyn Fields {
        self.rows.push(Object::new());
        self
    }
}

impl Fields for Projection<'_> {
    fn set(&mut self, key: &str, value: Raw) -> bool {
        let Some(row) = self.rows.last_mut().filter(|_| (self.is_wanted)(key)) else { return false };
        match crate::value(value.json()) {
            Ok(value) => drop(row.insert(key.to_owned(), value)),
            Err(_) => self.is_malformed = true,
        }
        true
    }
}
