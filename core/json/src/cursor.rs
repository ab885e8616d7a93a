//! Steps through JSON objects and arrays.
//!
//! A FortiOS row has up to 200 fields, and most of them hold the same default in every row. Once a
//! row type has said that a field with some value means nothing to it, the same text in a later row
//! is stepped over unparsed. That makes a large table several times quicker to read.

use std::borrow::Cow;

use crate::{Fields, Raw, Rows, skip};

/// The text is not JSON, or not of the shape that was asked for.
pub struct Malformed;

type Result<T> = std::result::Result<T, Malformed>;

pub struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { rest: json.trim_ascii_start() }
    }

    /// The first character of the next value.
    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub fn end(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(Malformed) }
    }

    pub fn value(&mut self) -> Result<Raw<'a>> {
        let length = skip::value(self.rest.as_bytes()).ok_or(Malformed)?;
        let value = Raw::new(&self.rest[..length]);
        self.advance(length);
        Ok(value)
    }

    /// Calls `item`, which must read one value, for each element of an array.
    pub fn array(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(b'[')?;
        let mut has_more = !self.take(b']');
        while has_more {
            item(self)?;
            has_more = self.has_more_before(b']')?;
        }
        Ok(())
    }

    /// Calls `member`, which must read one value, with each key of an object.
    pub fn object(&mut self, member: &mut dyn FnMut(&str, &mut Self) -> Result<()>) -> Result<()> {
        self.members(&mut Idle::default(), &mut |key, cursor| member(key, cursor).map(|()| true))
    }

    pub fn row(&mut self, row: &mut dyn Fields) -> Result<()> {
        self.row_without(&mut Idle::default(), row)
    }

    /// Reads an array of objects, and counts them.
    pub fn rows(&mut self, rows: &mut dyn Rows) -> Result<usize> {
        let mut idle = Idle::for_table_of(self.rest.len());
        let mut count = 0;
        self.array(&mut |cursor| {
            count += 1;
            cursor.row_without(&mut idle, rows.add())
        })?;
        Ok(count)
    }

    fn row_without(&mut self, idle: &mut Idle<'a>, row: &mut dyn Fields) -> Result<()> {
        self.members(idle, &mut |key, cursor| Ok(row.set(key, cursor.value()?)))
    }

    /// `member` returns whether the member mattered.
    fn members(
        &mut self,
        idle: &mut Idle<'a>,
        member: &mut dyn FnMut(&str, &mut Self) -> Result<bool>,
    ) -> Result<()> {
        self.expect(b'{')?;
        let mut has_more = !self.take(b'}');
        while has_more {
            self.advance(idle.length_at_start_of(self.rest.as_bytes()));
            let start = self.rest;
            let key = self.key()?;
            self.expect(b':')?;
            let mattered = member(&key, self)?;
            has_more = self.has_more_before(b'}')?;
            // With its comma, so that `"a":1` is not taken for the start of `"a":12`.
            if has_more && !mattered {
                idle.add(start.as_bytes(), start.len() - self.rest.len());
            }
        }
        Ok(())
    }

    fn key(&mut self) -> Result<Cow<'a, str>> {
        let inside = self.rest.strip_prefix('"').ok_or(Malformed)?;
        match memchr::memchr2(b'"', b'\\', inside.as_bytes()) {
            Some(end) if inside.as_bytes()[end] == b'"' => {
                self.advance(end + 2);
                Ok(inside[..end].into())
            }
            _ => Ok(self.value()?.text()),
        }
    }

    fn has_more_before(&mut self, closer: u8) -> Result<bool> {
        if self.take(b',') { Ok(true) } else { self.expect(closer).map(|()| false) }
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.take(mark) { Ok(()) } else { Err(Malformed) }
    }

    #[inline(always)]
    fn take(&mut self, mark: u8) -> bool {
        let is_next = self.peek() == Some(mark);
        if is_next {
            self.advance(1);
        }
        is_next
    }

    #[inline(always)]
    fn advance(&mut self, length: usize) {
        self.rest = self.rest[length..].trim_ascii_start();
    }
}

/// Members that did not matter, as they were written, found again by the text where they start.
#[derive(Default)]
struct Idle<'a>(Vec<&'a [u8]>);

impl<'a> Idle<'a> {
    const SLOT_BITS: u32 = 11;
    const SMALLEST_TABLE_BYTES: usize = 4096;

    fn for_table_of(bytes: usize) -> Self {
        Self(vec![&[]; if bytes < Self::SMALLEST_TABLE_BYTES { 0 } else { 1 << Self::SLOT_BITS }])
    }

    fn add(&mut self, json: &'a [u8], length: usize) {
        if let Some(slot) = Self::slot(json).and_then(|slot| self.0.get_mut(slot)) {
            *slot = &json[..length];
        }
    }

    /// How many bytes at the start of `json` are such members.
    fn length_at_start_of(&self, json: &[u8]) -> usize {
        let mut rest = json;
        while let Some(member) = Self::slot(rest).and_then(|slot| self.0.get(slot))
            && let Some((start, after)) = rest.split_at_checked(member.len())
            && are_same(start, member)
        {
            rest = after;
        }
        json.len() - rest.len()
    }

    /// Many keys share a long prefix, so this looks well past it.
    fn slot(json: &[u8]) -> Option<usize> {
        const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
        let start: &[u8; 32] = json.first_chunk()?;
        let word = |at: usize| start[at..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let mixed = word(0) ^ word(8).rotate_left(13) ^ word(16).rotate_left(29) ^ word(24).rotate_left(47);
        Some((mixed.wrapping_mul(MIXER) >> (64 - Self::SLOT_BITS)) as usize)
    }
}

/// For slices of one length; false if they are shorter than a word. `==` goes byte by byte in wasm.
fn are_same(a: &[u8], b: &[u8]) -> bool {
    let word = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes);
    let (Some(a_end), Some(b_end)) = (a.last_chunk(), b.last_chunk()) else { return false };
    word(a_end) == word(b_end) && a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(a, b)| word(a) == word(b))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::Value;

    use super::*;

    /// Keeps every member but those whose value is 1 or "idle".
    #[derive(Debug, Default, PartialEq)]
    struct Kept(Vec<(String, String)>);

    impl Fields for Kept {
        fn set(&mut self, key: &str, value: Raw) -> bool {
            let matters = !matches!(&*value.text(), "1" | "idle");
            if matters {
                self.0
                    .push((key.to_owned(), serde_json::from_str::<Value>(value.json()).unwrap().to_string()));
            }
            matters
        }
    }

    fn read(json: &str) -> Option<Vec<Kept>> {
        let (mut rows, mut cursor) = (Vec::new(), Cursor::new(json));
        cursor.rows(&mut rows).and_then(|_| cursor.end()).ok().map(|()| rows)
    }

    fn read_by_serde(json: &str) -> Option<Vec<Kept>> {
        let rows: Vec<serde_json::Map<String, Value>> = serde_json::from_str(json).ok()?;
        let kept = |row: serde_json::Map<String, Value>| {
            let members = row.into_iter().filter(|(_, value)| *value != 1 && *value != "idle");
            Kept(members.map(|(key, value)| (key, value.to_string())).collect())
        };
        Some(rows.into_iter().map(kept).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_table_reads_as_serde_reads_it_and_a_cut_one_does_not_read(
            rows in prop::collection::vec(prop::collection::vec(0..12usize, 6), 30..60),
            is_indented: bool,
            cut: prop::sample::Index,
        ) {
            let keys = ["a", "internet-service-negate", "internet-service-name", "é\"\\", "number-of-things", "z"];
            let values = serde_json::json!([1, 1, 1, 12, "idle", "idle", "idle", "idle ", "\",", [1, {"a": 1}], {}, null]);
            let row = |picks: &Vec<usize>| -> Value {
                keys.iter().zip(picks).map(|(key, pick)| (*key, values[pick].clone())).collect()
            };
            let table: Value = rows.iter().map(row).collect();
            let json = if is_indented { format!("{table:#}") } else { table.to_string() };
            prop_assert!(read(&json).is_some());
            prop_assert_eq!(read(&json), read_by_serde(&json));
            prop_assert_eq!(read(&json[..json.floor_char_boundary(cut.index(json.len()))]), None);
        }
    }

    #[test]
    fn wrong_punctuation_is_malformed() {
        for json in [r#"[{"a":2,}]"#, r#"[{"a" 2}]"#, r#"[{2:2}]"#, r#"[{"a":2}{}]"#, "[{},]", "[2]", "[] []"]
        {
            assert_eq!(read(json), None, "{json}");
        }
    }
}
