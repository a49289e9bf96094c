//! Parses a reply's JSON, with its keys in lower case. A repeated key is an error, since a parser
//! would keep only its last value.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::contract::{Flaw, misshapen};

const REPEATED_KEY: &str = "a key is repeated";

pub(super) fn parse_object(json: &str) -> Result<Value, Flaw> {
    // JSON5 forgives trailing commas, single quotes and bare keys, and never guesses at content.
    let parsed =
        serde_json::from_str::<UniqueKeys>(json).or_else(|_| json5::from_str::<UniqueKeys>(json));
    match parsed {
        Ok(UniqueKeys(value)) if value.is_object() => Ok(value),
        Err(error) if error.to_string().contains(REPEATED_KEY) => misshapen(REPEATED_KEY),
        _ => misshapen("it is not valid JSON"),
    }
}

struct UniqueKeys(Value);

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UniqueKeysVisitor).map(Self)
    }
}

struct UniqueKeysVisitor;

impl<'de> Visitor<'de> for UniqueKeysVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(UniqueKeys(entry)) = entries.next_element()? {
            list.push(entry);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, UniqueKeys(value))) = entries.next_entry::<String, _>()? {
            if object.insert(key.to_lowercase(), value).is_some() {
                return Err(A::Error::custom(REPEATED_KEY));
            }
        }
        Ok(object.into())
    }
}
