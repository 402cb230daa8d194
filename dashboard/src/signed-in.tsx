// Keeps the connection and what every view needs, and shows the view that the address names.

import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { type Address, useAddress } from './data/address';
import { ackedButOpen } from './data/mail';
import { useSession } from './data/session';
import { Changes, type Connection } from './live/changes';
import { ChangesContext, useLive } from './live/live';
import { RosterContext } from './live/roster';
import { AgentPage } from './pages/agent';
import { AgentsPage } from './pages/agents';
import { MailPage } from './pages/mail';
import { OverviewPage } from './pages/overview';
import { RunPage } from './pages/run';
import { RunsPage } from './pages/runs';
import { ThreadPage } from './pages/thread';
import { ThreadsPage } from './pages/threads';
import { WritePage } from './pages/write';
import { Frame } from './parts/frame';
import { Missing, WaitingContext } from './parts/page';

const TOKEN_REFUSED = 'You were signed out, because the token has expired or been revoked.';

function View({ address: { view, id, query } }: { address: Address }) {
  switch (view) {
    case '':
      return <OverviewPage />;
    case 'mail':
      return <MailPage />;
    case 'write':
      return <WritePage to={query.to} />;
    case 'runs':
      return id ? <RunPage id={id} /> : <RunsPage query={query} />;
    case 'threads':
      return id ? <ThreadPage id={id} query={query} /> : <ThreadsPage search={query.q} />;
    case 'agents':
      return id ? <AgentPage name={id} /> : <AgentsPage />;
    default:
      return <Missing what="page">Choose one of the views.</Missing>;
  }
}

function Views({ connection, onSignOut }: { connection: Connection; onSignOut: () => void }) {
  const session = useSession();
  const address = useAddress();
  // The tab's title has the count, so this goes on while the tab is hidden.
  const shared = useLive(
    async () => {
      const [{ agents }, acked] = await Promise.all([
        session.office.agentsList({ stats: true }),
        ackedButOpen(session),
      ]);
      const me = agents.find(({ name }) => name === session.self);
      return { agents, waiting: (me?.unacked ?? 0) + acked };
    },
    [],
    'always',
  );
  return (
    <RosterContext.Provider value={shared?.agents ?? []}>
      <WaitingContext.Provider value={shared?.waiting ?? 0}>
        <Frame {...{ address, connection, onSignOut }}>
          {shared && <View key={`${address.view}/${address.id}`} address={address} />}
        </Frame>
      </WaitingContext.Provider>
    </RosterContext.Provider>
  );
}

export function SignedIn({ onSignOut }: { onSignOut: (reason?: string) => void }) {
  const session = useSession();
  const [connection, setConnection] = useState<Connection>({ state: 'connecting' });
  const changes = useMemo(() => new Changes(session, setConnection, () => onSignOut(TOKEN_REFUSED)), [session]);
  useLayoutEffect(() => {
    changes.run();
    return () => changes.stop();
  }, [changes]);
  return (
    <ChangesContext.Provider value={changes}>
      <Views connection={connection} onSignOut={() => onSignOut()} />
    </ChangesContext.Provider>
  );
}
