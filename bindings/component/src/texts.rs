//! Receipts, outcomes and digests. None of this needs a post office.

use sortroom_core::delegation::{DetachedDelegationOutcome, DetachedDelegationReceipt};
use sortroom_core::inbox::{self, Digest, InboxKind, Shown};
use sortroom_core::mailbox::Mail;

use crate::digests::{self, Clip, Entry};
use crate::mail::{Ending, Message};
use crate::receipts::{self, Outcome, Receipt};
use crate::{Component, values};

impl receipts::Guest for Component {
    fn started(agent: String, run_id: String) -> Receipt {
        DetachedDelegationReceipt::new(&agent, &run_id).into()
    }

    fn ended(agent: String, run_id: String, status: Ending, words: Option<String>) -> Outcome {
        DetachedDelegationOutcome::new(&agent, &run_id, status.into(), words).into()
    }

    fn announcement(Outcome { status, agent, run_id, text, error }: Outcome) -> String {
        DetachedDelegationOutcome::new(&agent, &run_id, status.into(), text.or(error)).announcement()
    }
}

impl digests::Guest for Component {
    fn digest(messages: Vec<Message>) -> String {
        let mut digest = Digest::default();
        for mail in messages.iter().filter_map(|message| Mail::from_row(&values::row(message))) {
            digest.push(&mail.shown());
        }
        digest.text()
    }

    fn coalesce(entries: Vec<Entry>) -> String {
        let mut digest = Digest::default();
        for Entry { sender, kind, label, body, reference } in entries {
            let [from, body, reference] = [sender, body, reference].map(|text| text.map(Into::into));
            digest.push(&Shown {
                from,
                kind: InboxKind::from(kind).word().into(),
                label: label.into(),
                body,
                reference,
            });
        }
        digest.text()
    }

    fn clip_body(body: String) -> Clip {
        let inbox::Clip { text, clipped } = inbox::clip_body(&body);
        Clip { text: text.into(), clipped }
    }
}
