//! A page of mail, with each message left as the text that came.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::json::Members;
use crate::postoffice::{Code, Error};

pub(super) struct Mail {
    pub id: String,
    pub json: String,
}

pub(super) struct Page {
    pub mail: Vec<Mail>,
    /// As JSON. A plain server has none.
    pub cursor: Option<String>,
}

impl Page {
    pub fn parse(json: &str) -> Result<Self, Error> {
        #[derive(serde::Deserialize)]
        struct Shape<'a> {
            #[serde(borrow)]
            messages: Vec<&'a RawValue>,
            cursor: Option<&'a RawValue>,
        }

        let Shape { messages, cursor } = serde_json::from_str(json).map_err(|_| misshapen())?;
        let mail = |message: &RawValue| Some(Mail { id: id_of(message.get())?.into(), json: message.get().into() });
        Ok(Self {
            mail: messages.into_iter().map(mail).collect::<Option<_>>().ok_or_else(misshapen)?,
            cursor: cursor.map(|cursor| cursor.get().to_owned()),
        })
    }
}

/// Our server puts the id first, which spares a second pass over the message.
fn id_of(message: &str) -> Option<Cow<'_, str>> {
    match message.strip_prefix(r#"{"id":""#).and_then(|rest| rest.split_once('"')) {
        Some((id, _)) if !id.contains('\\') => Some(id.into()),
        _ => serde_json::from_str::<Members>(message).ok()?.read::<String>("id").map(Cow::Owned),
    }
}

/// Not worth trying again, since the same server would answer in the same way.
pub(super) fn misshapen() -> Error {
    Error::new(Code::Rejected, "The reply to messages.read is not a list of `messages`, each with an `id`.")
        .with_hint("`call` returns any reply as it came.")
}
