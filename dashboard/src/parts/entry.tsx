// One message on a thread's timeline.

import type { Intent, Message, Outcome } from 'sortroom';
import { useAction } from '../data/action';
import type { Session } from '../data/session';
import type { ThreadView } from '../data/thread';
import { duration, since } from '../data/time';
import { Ago, Badge, count, Problem, Route, type Tone, waitTone } from './basics';
import { OfferState, RunState } from './work';

const SHORT_BODY = 600;

const INTENTS: Record<Intent, [string, Tone] | undefined> = {
  inform: undefined,
  request: ['Request', 'busy'],
  respond: undefined,
  handoff_request: ['Handoff offer', 'busy'],
  handoff_respond: ['Handoff answer', 'plain'],
};

const OUTCOMES: Record<Outcome, [string, Tone]> = {
  delivered: ['Delivered', 'good'],
  failed: ['Failed', 'bad'],
  cancelled: ['Cancelled', 'plain'],
};

function State({ message: { status, created_at, acked_at } }: { message: Message }) {
  if (acked_at) return <Badge tone="good">Acked in {duration(Date.parse(acked_at) - Date.parse(created_at))}</Badge>;
  return <Badge tone={waitTone(since(created_at))}>{status === 'read' ? 'Read, not acked' : 'Not read'}</Badge>;
}

function Body({ text }: { text: string }) {
  const block = <pre dir="auto">{text}</pre>;
  if (text.length <= SHORT_BODY) return block;
  return (
    <details>
      <summary>Body, {count(text.length, 'character')}</summary>
      {block}
    </details>
  );
}

function Fields({ message }: { message: Message }) {
  const fields = Object.entries({
    Request: message.request,
    Expected: message.expected_output,
    Context: message.context_refs.join('\n'),
    Meta: JSON.stringify(message.meta),
  }).filter(([, text]) => text);
  return fields.length === 0 ? null : (
    <dl class="fields">
      {fields.map(([name, text]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd dir="auto">{text}</dd>
        </div>
      ))}
    </dl>
  );
}

interface EntryProps {
  message: Message;
  view: ThreadView;
  session: Session;
  onChange: () => void;
  onReply: (message: Message) => void;
}

export function Entry({ message, view, session, onChange, onReply }: EntryProps) {
  const { from, to, tier, body, summary } = message;
  const [kind, tone] = (message.outcome ? OUTCOMES[message.outcome] : INTENTS[message.intent]) ?? [];
  const ack = useAction(() => session.office.messagesAck({ message: message.id }), onChange);
  const run = view.runs.get(message.id);
  const offer = message.intent === 'handoff_request' && view.handoffs.get(message.handoff ?? '');
  return (
    <li class="card">
      <span class={`dot ${tone ?? 'plain'}`} />
      <div class="line">
        <Route from={from} to={to} />
        {kind && <Badge tone={tone}>{kind}</Badge>}
        {(tier === 'urgent' || tier === 'critical') && (
          <Badge tone="bad">{tier === 'urgent' ? 'Urgent' : 'Critical'}</Badge>
        )}
        <span class="quiet">
          <Ago at={message.created_at} />
        </span>
        <span class="end">
          {session.writes && from && from !== session.self && (
            <button type="button" class="link" aria-label={`Reply to ${from}`} onClick={() => onReply(message)}>
              Reply
            </button>
          )}
          {session.writes && to === session.self && !message.acked_at && (
            <button type="button" class="link" aria-busy={ack.isBusy} onClick={() => ack.run({})}>
              Ack
            </button>
          )}
          <State message={message} />
        </span>
      </div>
      <p class="summary" dir="auto">
        {summary}
      </p>
      {body && body !== summary && <Body text={body} />}
      <Fields message={message} />
      <Problem>{ack.error}</Problem>
      {run && <RunState {...{ run, session, onChange }} />}
      {offer && <OfferState {...{ offer, to, session, onChange }} />}
    </li>
  );
}
