//! The one place that turns an HTTP reply into rows or a fault.

use std::fmt;

use fortitape_interface::Response;
use serde::{
    Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::{Record, status::Fault};
use crate::fortigate::wire::{Array, Fields, Key, Object, Rows, next_raw, wire_row};

wire_row! {
    /// What a reply says around its `results`.
    pub struct Envelope {
        vdom: String = "vdom",
        serial: String = "serial",
        version: String = "version",
        build: Option<i64> = "build",
        status: String = "status",
        http_status: Option<i64> = "http_status",
        code: Option<i64> = "error",
        detail: String = "cli_error",
        limit_reached: bool = "limit_reached",
        size: Option<i64> = "size",
        matched_count: Option<i64> = "matched_count",
        /// How many rows `results` held. None if it was missing or of another shape.
        row_count: Option<usize>,
    }
}

/// What one VDOM answered.
pub struct Part<T> {
    pub envelope: Envelope,
    pub rows: Result<Vec<T>, Fault>,
}

/// One part for each envelope. A request for several VDOMs is answered with an array of them.
pub fn parts<T: Record>(response: &Response) -> Result<Vec<Part<T>>, Fault> {
    let mut rows: Vec<T> = Vec::new();
    let envelopes = envelopes(response, Results { rows: &mut rows, is_alone: T::IS_ALONE })?;
    let mut rows = rows.into_iter();
    let part = |envelope: Envelope| {
        let own = rows.by_ref().take(envelope.row_count.unwrap_or(0)).collect();
        Part { rows: envelope.fault().map_or(Ok(own), Err), envelope }
    };
    Ok(envelopes.into_iter().map(part).collect())
}

fn envelopes(response: &Response, results: Results) -> Result<Vec<Envelope>, Fault> {
    let text = response.body.to_text();
    let text = text.trim_start();
    let mut json = serde_json::Deserializer::from_str(text);
    let parsed = json.deserialize_any(Reply(results)).and_then(|envelopes| json.end().map(|()| envelopes));
    let garbled = |what: &str| Fault::Garbled(format!("http={} but the reply {what}", response.status));
    match parsed {
        // One failing VDOM can set the status of the whole array.
        Ok(envelopes) if envelopes.len() > 1 && envelopes.iter().any(Envelope::is_error) => Ok(envelopes),
        parsed if !response.is_success() => {
            let said = parsed.ok().and_then(|mut envelopes| envelopes.pop()).unwrap_or_default();
            Err(said.error(response.status, false))
        }
        Ok(envelopes) if envelopes.is_empty() => Err(garbled("is an empty array")),
        Ok(envelopes) => Ok(envelopes),
        Err(_) if text.is_empty() => Err(garbled("is empty")),
        Err(_) if text.starts_with('<') => Err(garbled("is HTML, not JSON")),
        Err(error) if error.is_data() => Err(garbled("is not shaped like a FortiOS reply")),
        Err(error) => Err(garbled(&format!("is not JSON: {error}"))),
    }
}

impl Envelope {
    fn is_error(&self) -> bool {
        self.status == "error" || self.http_status >= Some(400)
    }

    fn fault(&self) -> Option<Fault> {
        if self.is_error() {
            let status = self.http_status.and_then(|status| status.try_into().ok());
            return Some(self.error(status.unwrap_or(200), true));
        }
        self.row_count.is_none().then(|| Fault::Garbled("the reply has no usable `results`".to_owned()))
    }

    fn error(&self, status: u16, disguised: bool) -> Fault {
        const LONGEST_DETAIL: usize = 300;
        let detail = self.detail.trim().chars().take(LONGEST_DETAIL).collect();
        Fault::Http { status, code: self.code, detail, disguised }
    }
}

/// Reads a whole reply: an envelope, or an array of them.
struct Reply<'a>(Results<'a>);

impl<'de> Visitor<'de> for Reply<'_> {
    type Value = Vec<Envelope>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an envelope or an array of them")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut envelope = Envelope::default();
        while let Some(Key(key)) = map.next_key()? {
            if key == "results" && envelope.row_count.is_none() {
                envelope.row_count = map.next_value_seed(self.0.reborrow())?;
            } else {
                envelope.set(&key, next_raw(&mut map)?);
            }
        }
        Ok(vec![envelope])
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut envelopes = Vec::new();
        while let Some(more) = items.next_element_seed(Reply(self.0.reborrow()))? {
            envelopes.extend(more);
        }
        Ok(envelopes)
    }
}

impl<'de> DeserializeSeed<'de> for Reply<'_> {
    type Value = Vec<Envelope>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_map(self)
    }
}

/// Reads `results` and counts its rows, if it has the expected shape.
struct Results<'a> {
    rows: &'a mut dyn Rows,
    is_alone: bool,
}

impl Results<'_> {
    fn reborrow(&mut self) -> Results<'_> {
        Results { rows: self.rows, is_alone: self.is_alone }
    }
}

impl<'de> DeserializeSeed<'de> for Results<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Results<'_> {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        match self.is_alone {
            true => Object(self.rows.add()).visit_map(map).map(|()| Some(1)),
            false => IgnoredAny.visit_map(map).map(|_| None),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Array(self.rows).visit_seq(items).map(Some)
    }
}
