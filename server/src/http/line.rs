//! A line: one connection that carries many requests at once, from any agents. `docs/protocol.md` gives its frames.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::{AbortHandle, Either, abortable, ready};
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use sortroom_core::postoffice::MAX_REQUEST_BYTES;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::io::{BufReader, BufWriter};
use tokio::time::{Instant, sleep, timeout};

use super::connections::MAX_HEAD_BYTES;
use super::places::Places;
use super::{HttpState, bodies, retry_after_seconds, token_in};
use crate::call::Request;
use crate::load::Reservation;
use crate::refusal::{Refusal, Reply};

const BUFFER_BYTES: usize = 32 << 10;

struct Frame {
    id: u32,
    reservation: Arc<Reservation>,
    authorization_bytes: usize,
    /// The authorization and then the request. A frame that withdraws a request has neither.
    content: Result<Vec<u8>, Refusal>,
}

/// Serves until the line is closed, broken or idle, or its place is wanted. After `stop`, only until all that it has read is answered.
pub async fn serve(
    reader: impl AsyncRead + Unpin,
    writer: impl AsyncWrite + Unpin,
    state: &HttpState,
    places: &Places,
    stop: impl Future,
) -> io::Result<()> {
    let reader = BufReader::with_capacity(BUFFER_BYTES, reader);
    let frames = stream::unfold(reader, async |mut reader| Some((read_frame(&mut reader, state).await, reader)));
    let mut frames = pin!(frames.take_until(stop));
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, writer);
    let mut replies = FuturesUnordered::new();
    let mut withdrawals = HashMap::<u32, AbortHandle>::default();
    let mut idle = pin!(sleep(state.idle_timeout));
    while !(frames.is_stopped() && replies.is_empty()) {
        tokio::select! {
            biased;
            Some(first) = replies.next() => {
                let mut next = Some(first);
                while let Some(answered) = next {
                    if let Ok((id, reply, _reservation)) = answered {
                        withdrawals.remove(&id);
                        write_frame(&mut writer, id, &reply).await?;
                    }
                    next = replies.next().now_or_never().flatten();
                }
                writer.flush().await?;
                idle.as_mut().reset(Instant::now() + state.idle_timeout);
            }
            frame = frames.next(), if !frames.is_stopped() => {
                let Some(frame) = frame.transpose()? else { continue };
                let id = frame.id;
                withdrawals.remove(&id).inspect(AbortHandle::abort);
                if !frame.content.as_ref().is_ok_and(Vec::is_empty) {
                    let (reply, withdrawal) = abortable(submit(frame, state, places));
                    withdrawals.insert(id, withdrawal);
                    replies.push(reply);
                }
            }
            () = &mut idle, if replies.is_empty() => break,
            () = places.wanted(), if replies.is_empty() => return Err(ErrorKind::ConnectionAborted.into()),
        }
    }
    writer.shutdown().await
}

fn submit(frame: Frame, state: &HttpState, places: &Places) -> impl Future<Output = (u32, Reply, Arc<Reservation>)> {
    let Frame { id, reservation, authorization_bytes, content } = frame;
    let submitted = content.and_then(|content| {
        let (authorization, body) = content.split_at(authorization_bytes);
        let token = token_in(authorization).ok_or_else(Refusal::unauthorized)?;
        let request = Request::parse(body);
        if !request.may_wait() {
            return Ok(Either::Left(state.scheduler.submit(token, request, &reservation)));
        }
        // Elsewhere, a waiting read is bounded by the connection that it holds.
        let (token, reservation) = (token.to_owned(), reservation.clone());
        Ok(Either::Right(async move {
            let Some(_place) = places.take().await else { return places.refuse().into() };
            state.scheduler.submit(&token, request, &reservation).await
        }))
    });
    let reply = submitted.map_or_else(|refusal| Either::Right(ready(refusal.into())), Either::Left);
    reply.map(move |reply| {
        reservation.release_request();
        (id, reply, reservation)
    })
}

async fn read_frame(reader: &mut (impl AsyncBufRead + Unpin), state: &HttpState) -> io::Result<Frame> {
    reader.fill_buf().await?;
    let reading = async {
        let mut head = [[0; 4]; 3];
        reader.read_exact(head.as_flattened_mut()).await?;
        let [id, authorization_bytes, body_bytes] = head.map(u32::from_be_bytes);
        let mut left = u64::from(authorization_bytes) + u64::from(body_bytes);
        let fits = authorization_bytes as usize <= MAX_HEAD_BYTES && body_bytes as usize <= MAX_REQUEST_BYTES;
        let mut content = if fits { Ok(Vec::new()) } else { Err(bodies::too_large()) };
        let reservation = state.scheduler.reserve();
        // A request that is refused is still read to its end, since the next one follows it.
        while left > 0 {
            let arrived = reader.fill_buf().await?;
            let part = &arrived[..left.min(arrived.len() as u64) as usize];
            if part.is_empty() {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            content = content.and_then(|mut content| {
                reservation.add_request(part.len())?;
                content.extend_from_slice(part);
                Ok(content)
            });
            let taken = part.len();
            reader.consume(taken);
            left -= taken as u64;
        }
        Ok(Frame { id, reservation, authorization_bytes: authorization_bytes as usize, content })
    };
    timeout(state.idle_timeout, reading).await?
}

async fn write_frame(writer: &mut (impl AsyncWrite + Unpin), id: u32, reply: &Reply) -> io::Result<()> {
    let status_and_pause = u32::from(reply.status) << 16 | u32::from(retry_after_seconds(reply.status).unwrap_or(0));
    writer.write_all([id, status_and_pause, reply.body.len() as u32].map(u32::to_be_bytes).as_flattened()).await?;
    writer.write_all(reply.body.as_bytes()).await
}
