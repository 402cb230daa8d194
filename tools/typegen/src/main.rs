//! `sortroom-typegen typescript|python` prints the wire types in that language.

mod python;
mod shape;
mod typescript;

use schemars::generate::SchemaSettings;
use sortroom_core::delegation;
use sortroom_core::inbox;
use sortroom_core::postoffice::{Error, wire};

macro_rules! definitions {
    ($($type:ty),* $(,)?) => {{
        let mut generator = SchemaSettings::default().for_serialize().into_generator();
        $(generator.subschema_for::<$type>();)*
        generator.take_definitions(false)
    }};
}

fn main() -> anyhow::Result<()> {
    let inputs = definitions![
        wire::AgentsList,
        wire::AgentsCreate,
        wire::AgentsUpdate,
        wire::AgentsRetire,
        wire::ThreadsOpen,
        wire::MessagesSend,
        wire::MessagesRead,
        wire::MessagesAck,
        wire::MessagesSearch,
        wire::HandoffRequest,
        wire::HandoffRespond,
        wire::MessagesWithdraw,
        wire::RunsProgress,
        wire::RunsRetry,
        wire::RunsAttach,
        wire::RunsWatch,
        wire::ChangesWatch,
        wire::ThreadsList,
        wire::RunsList,
        wire::FailuresList,
        wire::MessagesCount,
        delegation::Delegate,
    ];
    let outputs = definitions![
        wire::AgentsReply,
        wire::AgentReply,
        wire::NewAgentReply,
        wire::ThreadReply,
        wire::MessageReply,
        wire::MessagesPage,
        wire::ThreadsPage,
        wire::HandoffsPage,
        wire::RunsPage,
        wire::RunReply,
        wire::ChangesReply,
        wire::ActiveThreads,
        wire::OpenRuns,
        wire::Failures,
        wire::MessageCounts,
        wire::HandoffReply,
        wire::HandoffResponseReply,
        delegation::DetachedDelegationReceipt,
        delegation::DetachedDelivery,
        delegation::ToolCallUpdate,
        delegation::ChatMessage,
        Error,
        inbox::InboxKind,
        inbox::InboxCode,
        inbox::Inspection,
        sortroom_core::mailbox::BatchDelivery,
    ];
    let definitions = shape::read(&inputs, &outputs)?;
    match std::env::args().nth(1).as_deref() {
        Some("typescript") => print!("{}", typescript::module(&definitions)),
        Some("python") => print!("{}", python::module(&definitions)),
        _ => anyhow::bail!("usage: sortroom-typegen typescript|python"),
    }
    Ok(())
}
