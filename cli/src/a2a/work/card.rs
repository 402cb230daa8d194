//! Chooses how to call an agent, from its card.

use reqwest::Url;
use serde_json::Value;

use crate::a2a::{HTTP_JSON, JSON_RPC, Version};

#[derive(Clone)]
pub struct Interface {
    pub url: Url,
    pub version: Version,
    pub is_rest: bool,
    pub tenant: String,
    pub streams: bool,
}

/// The first that the card offers in 1.0, or else in 0.3.
pub fn interface(card: &Value, card_url: &Url) -> Option<Interface> {
    let offer = |offer: &Value, binding: &Value, version: &Value| {
        let version = Version::named(version.as_str().unwrap_or_default())?;
        let binding = binding.as_str().unwrap_or(JSON_RPC).to_ascii_uppercase();
        let is_rest = binding == HTTP_JSON && version == Version::New;
        let url = card_url.join(offer["url"].as_str()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let (tenant, streams) =
            (offer["tenant"].as_str().unwrap_or_default().into(), card["capabilities"]["streaming"] == true);
        (is_rest || binding == JSON_RPC).then_some(Interface { url, version, is_rest, tenant, streams })
    };
    let list = |field: &str| card[field].as_array().into_iter().flatten();
    let offers = list("supportedInterfaces")
        .map(|new| offer(new, &new["protocolBinding"], &new["protocolVersion"]))
        .chain([offer(card, &card["preferredTransport"], &card["protocolVersion"])])
        .chain(list("additionalInterfaces").map(|old| offer(old, &old["transport"], &card["protocolVersion"])));
    offers.flatten().min_by_key(|interface| interface.version == Version::Old)
}
