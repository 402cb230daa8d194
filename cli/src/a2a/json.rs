//! JSON as Protocol Buffers have it: an empty field is an unset one, and a number may come as text.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use sortroom_core::json::mend_surrogates;

pub type Metadata = Option<Map<String, Value>>;

pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(bytes).map_err(|cause| cause.to_string())?;
    serde_json::from_str(&mend_surrogates(text.trim_start_matches('\u{feff}'))).map_err(|cause| cause.to_string())
}

/// The error names the field.
pub fn read<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|cause| cause.to_string().chars().take(300).collect())
}

/// An object without those fields that are null, an empty text or an empty list.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let is_set =
        |value: &Value| !value.is_null() && value != "" && value.as_array().is_none_or(|list| !list.is_empty());
    fields.into_iter().filter(|(_, value)| is_set(value)).collect()
}

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// A number or a flag, which in a query is always text.
pub fn maybe_quoted<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<Option<T>, D::Error> {
    let value = match Value::deserialize(from)? {
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        value => value,
    };
    serde_json::from_value(value).map_err(D::Error::custom)
}
