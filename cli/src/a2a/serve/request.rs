//! Reads a request of either binding as a method and its parameters.

use axum::body::Bytes;
use axum::http::request::Parts;
use serde_json::{Map, Value};

use super::fault::{Fault, Kind};
use super::reply::Binding;
use crate::a2a::{Method, VERSION_HEADER, Version, json};

pub struct Call {
    pub method: Method,
    pub version: Version,
    pub params: Value,
    pub traceparent: Option<String>,
}

fn query(head: &Parts) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
}

fn header(head: &Parts, name: &str) -> Option<String> {
    head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
}

pub fn version(head: &Parts) -> Result<Version, Fault> {
    let in_query = || query(head).find(|(name, _)| name.eq_ignore_ascii_case(VERSION_HEADER)).map(|pair| pair.1.into());
    let given = header(head, VERSION_HEADER).or_else(in_query).unwrap_or_default();
    let unknown = || Fault::new(Kind::Version, format!("A2A version {given:?} is not supported. Use 1.0 or 0.3."));
    Version::named(&given).ok_or_else(unknown)
}

fn call(head: &Parts, method: Method, needed: Version, params: Value) -> Result<Call, Fault> {
    if version(head)? != needed {
        let number = needed.number();
        return Err(Fault::new(Kind::Version, format!("This call is of A2A {number}. Send `A2A-Version: {number}`.")));
    }
    Ok(Call { method, version: needed, params, traceparent: header(head, "traceparent") })
}

fn fields(body: &[u8]) -> Result<Map<String, Value>, Fault> {
    match json::parse(body).map_err(|cause| Fault::new(Kind::Parse, format!("The body is not JSON: {cause}.")))? {
        Value::Object(fields) => Ok(fields),
        _ => Err(Fault::new(Kind::InvalidRequest, "The body must be one JSON object. Batches are not supported.")),
    }
}

/// Tells `binding` all that it learns of how to answer, even if it then finds a fault.
pub fn json_rpc(head: &Parts, body: Bytes, binding: &mut Binding) -> Result<Call, Fault> {
    let asked = version(head).unwrap_or(Version::New);
    *binding = Binding::JsonRpc { id: Value::Null, version: asked, streams: false };
    let mut fields = fields(&body)?;
    let mut take = |name| fields.remove(name).unwrap_or_default();
    let (id, name, protocol, params) = (take("id"), take("method"), take("jsonrpc"), take("params"));
    if !(id.is_string() || id.is_number() || id.is_null()) {
        return Err(Fault::new(Kind::InvalidRequest, "`id` must be a string, a number or null."));
    }
    let named = name.as_str().and_then(Method::named);
    *binding = Binding::JsonRpc { id, version: asked, streams: named.is_some_and(|(method, _)| method.streams()) };
    if protocol != "2.0" || name.as_str().is_none_or(str::is_empty) {
        return Err(Fault::new(Kind::InvalidRequest, "A call needs `\"jsonrpc\": \"2.0\"` and a `method`."));
    }
    let (method, needed) = named.ok_or_else(|| Fault::new(Kind::MethodNotFound, "Method not found"))?;
    match params {
        Value::Null => call(head, method, needed, Map::new().into()),
        Value::Object(_) => call(head, method, needed, params),
        _ => Err(Fault::invalid("`params` must be an object.")),
    }
}

/// `path` is what follows the agent's address.
pub fn rest(head: &Parts, path: &str, body: Bytes) -> Result<Call, Fault> {
    let (resource, action) = path.rsplit_once(':').unwrap_or((path, ""));
    let (method, id) = match (head.method.as_str(), &resource.split('/').collect::<Vec<_>>()[..], action) {
        ("POST", ["message"], "send") => (Method::Send, None),
        ("POST", ["message"], "stream") => (Method::Stream, None),
        ("GET", ["tasks"], "") => (Method::List, None),
        (_, ["tasks", _, "pushNotificationConfigs", ..], _) => (Method::Push, None),
        ("POST", ["tasks", id], "cancel") => (Method::Cancel, Some(*id)),
        ("GET" | "POST", ["tasks", id], "subscribe") => (Method::Subscribe, Some(*id)),
        ("GET", ["tasks", _], _) => (Method::Get, path.strip_prefix("tasks/")),
        ("GET", ["extendedAgentCard"], "") => (Method::ExtendedCard, None),
        _ => return Err(Fault::new(Kind::MethodNotFound, "A2A has no such path, or not with this HTTP method.")),
    };
    let mut params = match method {
        Method::Send | Method::Stream => fields(&body)?,
        _ => query(head)
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    };
    params.extend(id.map(|id| ("id".into(), id.into())));
    call(head, method, Version::New, params.into())
}
