//! Takes the rows out of a page, and builds only their wanted fields.

use serde_json::{Map, Value};

use crate::{Cursor, Fields, Malformed, Raw, Rows};

type Object = Map<String, Value>;

/// Given a member of a row: None if it is not wanted, or else what stands for its value.
pub type Pick<'a> = &'a dyn Fn(&str, Raw) -> Option<serde_json::Result<Value>>;

struct Projection<'a> {
    pick: Pick<'a>,
    rows: Vec<Object>,
    is_malformed: bool,
}

/// The rows under one key of a JSON object, and the rest of it, in which that list is left empty.
pub type Split<T> = Result<(Vec<T>, Object), Malformed>;

pub fn split<T: Fields + Default>(json: &str, list: &str) -> Split<T> {
    let mut rows = Vec::new();
    read(json, list, &mut rows).map(|rest| (rows, rest))
}

fn read(json: &str, list: &str, rows: &mut dyn Rows) -> Result<Object, Malformed> {
    let mut rest = Object::new();
    let mut cursor = Cursor::new(json);
    cursor.object(&mut |key, cursor| {
        let value = match key == list {
            true => cursor.rows(rows).map(|_| Value::Array(Vec::new()))?,
            false => crate::value(cursor.value()?.json()).map_err(|_| Malformed)?,
        };
        rest.insert(key.to_owned(), value);
        Ok(())
    })?;
    cursor.end().map(|()| rest)
}

/// As [`split`], into rows that have only their picked members.
pub fn project(json: &str, list: &str, pick: Pick) -> Split<Object> {
    let mut projection = Projection { pick, rows: Vec::new(), is_malformed: false };
    let rest = read(json, list, &mut projection)?;
    if projection.is_malformed { Err(Malformed) } else { Ok((projection.rows, rest)) }
}

impl Rows for Projection<'_> {
    fn add(&mut self) -> &mut dyn Fields {
        self.rows.push(Object::with_capacity(self.rows.last().map_or(0, Object::len)));
        self
    }
}

impl Fields for Projection<'_> {
    fn set(&mut self, key: &str, value: Raw) -> bool {
        let Some((row, value)) = self.rows.last_mut().zip((self.pick)(key, value)) else { return false };
        match value {
            Ok(value) => drop(row.insert(key.to_owned(), value)),
            Err(_) => self.is_malformed = true,
        }
        true
    }
}
