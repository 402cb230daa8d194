import { render } from 'preact';
import { useCallback, useEffect, useState } from 'preact/hooks';
import { forgetSession, resumeSession } from './data/session';
import { OverviewPage } from './pages/overview';
import { SignIn } from './pages/sign-in';
import { ThreadPage } from './pages/thread';
import { threadIn } from './parts/basics';

function useFragment(): string {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const follow = () => setFragment(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return fragment;
}

function App() {
  const [session, setSession] = useState(resumeSession);
  const [notice, setNotice] = useState<string | undefined>(undefined);
  const thread = threadIn(useFragment());
  const signOut = useCallback((reason?: string) => {
    forgetSession();
    setNotice(reason);
    setSession(undefined);
  }, []);
  const onTokenRefused = useCallback(
    () => signOut('You were signed out, because the token has expired or been revoked.'),
    [signOut],
  );

  if (!session) return <SignIn notice={notice} onSignedIn={setSession} />;
  const page = { session, onTokenRefused, onSignOut: () => signOut() };
  return thread ? <ThreadPage key={thread} id={thread} {...page} /> : <OverviewPage {...page} />;
}

render(<App />, document.getElementById('app') as HTMLElement);
