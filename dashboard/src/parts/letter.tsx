// One send, with the state of each of its copies and what the person can do about it.

import type { ComponentChildren } from 'preact';
import type { Handoff, HandoffStatus, Intent, Message, Outcome, Run } from 'sortroom';
import { runLink } from '../data/address';
import { useSession } from '../data/session';
import type { Copies } from '../data/thread';
import { between } from '../data/time';
import { Cancel } from '../write/cancel';
import { Respond } from '../write/respond';
import { Badge, Facts, Route, TierBadge, type Tone } from './basics';
import { Files } from './files';
import { Prose } from './prose';
import { StageBadge, StageWords } from './stage';
import { Ago, Deadline, Waited } from './time';

const KINDS: Partial<Record<Intent | Outcome | 'run', [string, Tone]>> = {
  request: ['Request', 'busy'],
  run: ['Run', 'busy'],
  handoff_request: ['Handoff offer', 'busy'],
  handoff_respond: ['Handoff answer', 'plain'],
  delivered: ['Delivered', 'good'],
  failed: ['Failed', 'bad'],
  cancelled: ['Cancelled', 'plain'],
};

const OFFERS: Record<HandoffStatus, Tone> = {
  open: 'busy',
  accepted: 'good',
  expired: 'bad',
  declined: 'warn',
  replaced: 'plain',
};

function Receipt({ message: { status, created_at, deliver_at = created_at, acked_at } }: { message: Message }) {
  if (acked_at) return <Badge tone="good">Acked in {between(deliver_at, acked_at)}</Badge>;
  if (status === 'delayed') return <Badge>Not yet due</Badge>;
  return <Waited from={deliver_at}>{status === 'read' ? 'Read, not acked' : 'Not read'}</Waited>;
}

/** A long message's summary may be only the start of its body. */
function Text({ message: { summary, body = '', outcome }, isWhole }: { message: Message; isWhole?: boolean }) {
  const isRepeated = !!body && body.trimStart().startsWith(summary.replace(/…$/, ''));
  return (
    <Prose
      text={isRepeated ? body : `${summary}\n\n${body}`.trimEnd()}
      isWhole={isWhole}
      isError={outcome === 'failed'}
    />
  );
}

function RunLine({ run, namesAgent }: { run: Run; namesAgent: boolean }) {
  return (
    <div class="work line">
      {namesAgent && <b>{run.to}</b>}
      <StageBadge run={run} />
      {!run.ended_at && <Deadline work={run} />}
      <span class="quiet">
        <StageWords run={run} />
      </span>
      <span class="end">
        <a class="link" href={runLink(run.id)}>
          See the run
        </a>
        <Cancel run={run} />
      </span>
    </div>
  );
}

function OfferLine({ offer }: { offer: Handoff }) {
  return (
    <div class="work line">
      <Badge tone={OFFERS[offer.status]}>Offer {offer.status}</Badge>
      {offer.status === 'open' && <Deadline work={offer} />}
      {offer.declined.length > 0 && <span class="quiet">declined by {offer.declined.join(', ')}</span>}
    </div>
  );
}

interface LetterProps {
  copies: Copies;
  /** It is what the link that led here was for. */
  isMarked?: boolean;
  /** The page shows its run already. */
  hidesRun?: boolean;
  lead?: ComponentChildren;
  /** In place of its state. */
  aside?: ComponentChildren;
}

export function LetterCard({ copies, isMarked, hidesRun, lead, aside }: LetterProps) {
  const { self, writes } = useSession();
  const mine = copies.find(({ to }) => to === self);
  const [letter, isShared] = [copies[0], copies.length > 1];
  const [kind, tone] = KINDS[letter.outcome ?? (letter.run ? 'run' : letter.intent)] ?? [];
  const { request, expected_output, context_refs, meta, forwarded_from } = letter;
  const fields = {
    Request: request && <Prose text={request} />,
    Expected: expected_output,
    Context: context_refs.join('\n'),
  };
  return (
    <article class="card letter" aria-current={isMarked || undefined} tabIndex={isMarked ? -1 : undefined}>
      <div class="line head">
        {lead}
        <Route from={letter.from} to={copies.map(({ to }) => to)} />
        {kind && <Badge tone={tone}>{kind}</Badge>}
        <TierBadge tier={letter.tier} />
        <span class="quiet">
          <Ago at={letter.deliver_at ?? letter.created_at} />
        </span>
        <span class="end">{aside ?? (!isShared && <Receipt message={letter} />)}</span>
      </div>
      <Text message={letter} isWhole={isMarked} />
      <Facts layout="fields" of={{ ...fields, Meta: JSON.stringify(meta), 'First for': forwarded_from }} />
      <Files files={letter.attachments} />
      {isShared && (
        <dl class="recipients">
          {copies.map((copy) => (
            <div key={copy.id}>
              <dt>{copy.to}</dt>
              <dd>
                <Receipt message={copy} />
              </dd>
            </div>
          ))}
        </dl>
      )}
      {!hidesRun && copies.map(({ run }) => run && <RunLine key={run.id} run={run} namesAgent={isShared} />)}
      {letter.offer && <OfferLine offer={letter.offer} />}
      {writes && <Respond letter={mine ?? letter} />}
    </article>
  );
}
