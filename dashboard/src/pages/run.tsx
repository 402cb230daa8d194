// One run: where it stands, what was asked, what came of it, and its tree.

import type { Run } from 'sortroom';
import { messageLink } from '../data/address';
import { findMessage, findRun } from '../data/lookups';
import { type Session, useSession } from '../data/session';
import { useLive } from '../live/live';
import { AgentName, Card, Facts } from '../parts/basics';
import { Files } from '../parts/files';
import { LetterCard } from '../parts/letter';
import { Heading, Loading, Missing } from '../parts/page';
import { Prose } from '../parts/prose';
import { useSubject } from '../parts/rows';
import { StageBadge, StageWords } from '../parts/stage';
import { Ago, Deadline } from '../parts/time';
import { Branch } from '../parts/tree';
import { Cancel } from '../write/cancel';

const TITLE_CHARS = 120;
const PARENTS_SHOWN = 8;

async function readRun(session: Session, id: string) {
  const run = await findRun(session, id, true);
  if (!run) return null;
  const line = [run];
  for (let top: Run | null = run; top?.parent && line.length <= PARENTS_SHOWN; ) {
    top = await findRun(session, top.parent);
    if (top) line.unshift(top);
  }
  return { run, line, request: await findMessage(session, run) };
}

function attempts({ attempts, retries, retried = 0 }: Run): string {
  return `${attempts || 'None'}${retries ? `, with ${retried} of ${retries} retries used` : ''}`;
}

function Standing({ run }: { run: Run }) {
  const facts = {
    From: <AgentName name={run.from} />,
    To: <AgentName name={run.to} />,
    Thread: (
      <a class="link" href={messageLink(run)}>
        {useSubject(run.thread)}
      </a>
    ),
    Started: <Ago at={run.created_at} />,
    Ended: run.ended_at && <Ago at={run.ended_at} />,
    Deadline: !run.ended_at && <Deadline work={run} />,
    Attempts: attempts(run),
  };
  return <Facts of={facts} />;
}

function Results({ run: { status, text, error, last_error, progress, attachments } }: { run: Run }) {
  const ending = text ?? error;
  return (
    <>
      {ending !== undefined && (
        <Card title={status === 'failed' ? 'Why it failed' : 'Answer'}>
          <Prose text={ending || 'It gave no text.'} isWhole isError={status === 'failed'} />
        </Card>
      )}
      {attachments && (
        <Card title="Files">
          <Files files={attachments} />
        </Card>
      )}
      {progress && (
        <Card title="Progress" note={<Ago at={progress.at} />}>
          <Prose text={progress.text} isWhole />
          {progress.data !== undefined && <pre>{JSON.stringify(progress.data, null, 2)}</pre>}
        </Card>
      )}
      {last_error && (
        <Card title="Last error" note="it was tried again">
          <pre dir="auto">{last_error}</pre>
        </Card>
      )}
    </>
  );
}

export function RunPage({ id }: { id: string }) {
  const session = useSession();
  const view = useLive(() => readRun(session, id), []);
  if (view === undefined) return <Loading />;
  if (view === null) return <Missing what="run">It does not exist, or {session.self} has no part in it.</Missing>;

  const { run, line, request } = view;
  const [top = run] = line;
  const title = [...(run.summary.trim().split('\n', 1)[0] ?? '')];
  const note = (
    <>
      <StageBadge run={run} /> <StageWords run={run} />
    </>
  );
  return (
    <div class="page narrow run">
      <Heading title={title.slice(0, TITLE_CHARS).join('') + (title.length > TITLE_CHARS ? '…' : '')} note={note}>
        <Cancel run={run} />
      </Heading>
      <Standing run={run} />
      {request && <LetterCard copies={[{ ...request, run }]} hidesRun isMarked />}
      <Results run={run} />
      {(top.has_children || top.parent) && (
        <Card title="Tree" note={top.parent && 'there are more runs above these'}>
          <div class="tree">
            <Branch run={top} line={line} />
          </div>
        </Card>
      )}
    </div>
  );
}
