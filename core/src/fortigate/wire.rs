//! Reads JSON objects into typed rows in one pass, whatever way a firmware spells a value.
//!
//! Tables run to megabytes and most of their fields are of no interest, so a value is only skipped
//! over until a row asks for it. The parser works on trait objects and so is compiled once.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

/// Something that a JSON object is read into. Declare one with [`wire_row`].
pub trait Fields {
    fn set(&mut self, key: &str, value: Raw);
}

/// Declares a struct with the wire name of each field. A missing field keeps its default. Fields
/// that are not listed are dropped, or passed to the function that follows `else`.
macro_rules! wire_row {
    (
        $(#[$doc:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $type:ty $(= $($key:literal)|+)?,)*
        }
        $(else $other:path)?
    ) => {
        $(#[$doc])*
        #[derive(Default)]
        $visibility struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $crate::fortigate::wire::Fields for $name {
            fn set(&mut self, key: &str, value: $crate::fortigate::wire::Raw) {
                match key {
                    $($($($key)|+ => self.$field = value.read(),)?)*
                    _ => { $($other(self, key, value))? }
                }
            }
        }
    };
}
pub(super) use wire_row;

/// The JSON text of one value.
#[derive(Clone, Copy)]
pub struct Raw<'a>(&'a RawValue);

impl<'a> Raw<'a> {
    pub fn read<T: FromRaw>(self) -> T {
        T::from_raw(self)
    }

    pub fn json(self) -> &'a RawValue {
        self.0
    }

    /// A string's content, or a number or boolean as written. Anything else is empty.
    pub fn text(self) -> Cow<'a, str> {
        let json = self.0.get();
        match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(plain) if !plain.contains('\\') => plain.into(),
            // Half a surrogate pair is valid JSON but no Rust string; it stays as it was escaped.
            Some(escaped) => serde_json::from_str(json).map_or(escaped.into(), Cow::Owned),
            None if json.starts_with(['[', '{', 'n']) => "".into(),
            None => json.into(),
        }
    }

    /// Whether this is one of FortiOS's ways to say "not set".
    pub fn is_blank(self) -> bool {
        match self.0.get() {
            r#""""# | r#""disable""# | "0" | "null" | r#""0.0.0.0 0.0.0.0""# => true,
            json => json.starts_with(['[', '{']) && json[1..].trim_ascii_start().len() == 1,
        }
    }

    /// The fields of an object. Any other value has none.
    pub fn row<T: Fields + Default>(self) -> T {
        let mut row = T::default();
        Object(&mut row).deserialize(self.0).map_or_else(|_| T::default(), |()| row)
    }
}

/// A type that a field can have.
pub trait FromRaw {
    fn from_raw(value: Raw) -> Self;
}

impl FromRaw for String {
    fn from_raw(value: Raw) -> Self {
        value.text().into_owned()
    }
}

impl FromRaw for Option<i64> {
    fn from_raw(value: Raw) -> Self {
        let text = value.text();
        let rounded = || text.parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| n.round() as i64);
        text.trim().parse().ok().or_else(rounded)
    }
}

impl FromRaw for Option<bool> {
    fn from_raw(value: Raw) -> Self {
        match &*value.text() {
            "enable" | "up" | "true" | "1" => Some(true),
            "disable" | "down" | "false" | "0" => Some(false),
            _ => None,
        }
    }
}

impl FromRaw for bool {
    fn from_raw(value: Raw) -> Self {
        value.read::<Option<bool>>() == Some(true)
    }
}

/// A list of members: objects that each name one, plain strings, or one bare string.
impl FromRaw for Vec<String> {
    fn from_raw(value: Raw) -> Self {
        if value.is_blank() && value.text() != "disable" {
            return Vec::new();
        }
        let name = |item: Raw| match item.0.get().starts_with('{') {
            true => item.row::<Member>().into_name(),
            false => item.read(),
        };
        let mut members: Vec<Member> = Vec::new();
        let mut names: Vec<String> = match Array(&mut members).deserialize(value.0) {
            Ok(_) => members.into_iter().map(Member::into_name).collect(),
            Err(_) => match Vec::<&RawValue>::deserialize(value.0) {
                Ok(items) => items.into_iter().map(Raw).map(name).collect(),
                Err(_) => vec![name(value)],
            },
        };
        names.retain(|name| !name.is_empty());
        names
    }
}

/// A table inside a row.
impl<T: Fields + Default> FromRaw for Vec<T> {
    fn from_raw(value: Raw) -> Self {
        let mut rows = Vec::new();
        Array(&mut rows).deserialize(value.0).map_or_else(|_| Vec::new(), |_| rows)
    }
}

wire_row! {
    struct Member {
        name: String = "name" | "interface-name" | "range" | "macaddr" | "prefix",
        id: String = "id",
    }
}

impl Member {
    fn into_name(self) -> String {
        if self.name.is_empty() { self.id } else { self.name }
    }
}

/// Where the rows of an array go.
pub trait Rows {
    fn add(&mut self) -> &mut dyn Fields;
}

impl<T: Fields + Default> Rows for Vec<T> {
    fn add(&mut self) -> &mut dyn Fields {
        self.push_mut(T::default())
    }
}

/// An object's key, borrowed unless it has escapes.
#[derive(Deserialize)]
pub struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub fn next_raw<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Raw<'de>, A::Error> {
    map.next_value().map(Raw)
}

/// Reads an object into a row.
pub struct Object<'a>(pub &'a mut dyn Fields);

impl<'de> DeserializeSeed<'de> for Object<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Object<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            self.0.set(&key, next_raw(&mut map)?);
        }
        Ok(())
    }
}

/// Reads an array of objects into rows, and counts them.
pub struct Array<'a>(pub &'a mut dyn Rows);

impl<'de> DeserializeSeed<'de> for Array<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<usize, D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Array<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<usize, A::Error> {
        let mut count = 0;
        while items.next_element_seed(NewRow(self.0))?.is_some() {
            count += 1;
        }
        Ok(count)
    }
}

/// Adds a row only once the array is known to hold another.
struct NewRow<'a>(&'a mut dyn Rows);

impl<'de> DeserializeSeed<'de> for NewRow<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        Object(self.0.add()).deserialize(json)
    }
}
