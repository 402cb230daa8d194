//! `sortroom mcp`: the tools over standard input and output.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::model::RequestId;
use rmcp::service::ServerInitializeError;
use serde::Deserialize;
use sortroom::PostOffice;
use sortroom_core::host::until;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, copy, duplex, split};
use tokio::time::timeout;

use super::Tools;
use super::caller::Caller;

const BUFFER_BYTES: usize = 64 << 10;
/// How long the last results may wait for a client that has stopped reading.
const PATIENCE: Duration = Duration::from_secs(5);

/// Serves until standard input ends. Waits end with it, and other calls are still answered.
pub async fn serve_stdio(office: PostOffice) -> Result<()> {
    let caller = Arc::new(Caller::new(office, false));
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let (service_end, our_end) = duplex(BUFFER_BYTES);
    let (results, requests) = split(our_end);
    tokio::spawn(pass_in(input, requests, caller.clone()));
    let writing = tokio::spawn(pass_out(results, output, caller.clone()));
    let served = match Tools(Some(caller)).serve(service_end).await {
        Ok(running) => running.waiting().await.map(drop).map_err(Into::into),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    };
    let _ = timeout(PATIENCE, writing).await;
    served
}

async fn pass_in(mut input: impl AsyncRead + Unpin, mut requests: impl AsyncWrite + Unpin, caller: Arc<Caller>) {
    until(caller.leaves(), copy(&mut input, &mut requests)).await;
    caller.has_left.send_replace(true);
    let _ = requests.shutdown().await;
}

async fn pass_out(results: impl AsyncRead + Unpin, mut output: impl AsyncWrite + Unpin, caller: Arc<Caller>) {
    let mut lines = BufReader::new(results).lines();
    while let Ok(Some(line)) = lines.next_line().await
        && write_line(line, &mut output, &caller).await.is_ok()
    {}
    caller.has_left.send_replace(true);
}

/// Mail is marked once its result has been written to a client that is still there. The line break comes after the
/// marks, so whatever the client does next finds them made.
async fn write_line(mut line: String, output: &mut (impl AsyncWrite + Unpin), caller: &Caller) -> std::io::Result<()> {
    #[derive(Deserialize)]
    struct Response {
        id: RequestId,
    }
    let marks = serde_json::from_str(&line).ok().and_then(|Response { id }| caller.take_marks(&id));
    if let Some(marks) = marks {
        output.write_all(std::mem::take(&mut line).as_bytes()).await?;
        output.flush().await?;
        if !*caller.has_left.borrow() {
            caller.mark(marks).await;
        }
    }
    line.push('\n');
    output.write_all(line.as_bytes()).await?;
    output.flush().await
}
