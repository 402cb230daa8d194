//! An agent's card.

use serde_json::json;
use sortroom::wire::AgentsReply;

use super::caller::Caller;
use super::fault::Fault;
use super::reply::Answer;
use crate::a2a::{HTTP_JSON, JSON_RPC, Version};

/// For a client that does not say that it speaks 1.0, the card also has the fields of 0.3.
pub async fn card(caller: &Caller, version: Option<Version>) -> Result<Answer, Fault> {
    let AgentsReply { agents, .. } = caller.call(&json!({ "verb": "agents.list" })).await?;
    let agent = agents.into_iter().find(|agent| agent.name.eq_ignore_ascii_case(&caller.agent));
    let agent = agent.ok_or_else(|| Fault::no_agent(&caller.agent))?;
    let (name, url) = (&agent.name, format!("{}/a2a/{}", caller.office_url, agent.name));
    let description = agent.description.unwrap_or_else(|| format!("The agent {name}."));
    let tags = agent.groups.unwrap_or_else(|| vec![name.clone()]);
    let interface = |binding, version: Version| json!({ "url": url, "protocolBinding": binding, "protocolVersion": version.number() });
    let modes = ["text/plain", "application/json", "*/*"];
    let mut card = json!({
        "name": name,
        "description": description,
        "version": env!("CARGO_PKG_VERSION"),
        "supportedInterfaces":
            [interface(JSON_RPC, Version::New), interface(HTTP_JSON, Version::New), interface(JSON_RPC, Version::Old)],
        "capabilities": { "streaming": true, "pushNotifications": false, "extendedAgentCard": false },
        "securitySchemes": { "bearer": { "httpAuthSecurityScheme": { "scheme": "bearer" } } },
        "securityRequirements": [{ "schemes": { "bearer": {} } }],
        "defaultInputModes": modes,
        "defaultOutputModes": modes,
        "skills": [{ "id": name, "name": name, "description": description, "tags": tags }],
    });
    if version != Some(Version::New) {
        card["url"] = url.into();
        card["protocolVersion"] = "0.3.0".into();
        card["preferredTransport"] = JSON_RPC.into();
        card["security"] = json!([{ "bearer": [] }]);
        card["securitySchemes"]["bearer"]["type"] = "http".into();
        card["securitySchemes"]["bearer"]["scheme"] = "bearer".into();
    }
    Ok(Answer::Card(card))
}
