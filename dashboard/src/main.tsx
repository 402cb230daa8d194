import { render } from 'preact';
import { useState } from 'preact/hooks';
import { forgetSession, resumeSession, type Session, SessionContext } from './data/session';
import { keepAimSteady } from './live/aim';
import { rememberPlaces } from './live/place';
import { SignIn } from './pages/sign-in';
import { SignedIn } from './signed-in';
import { forgetDrafts } from './write/draft';

function App() {
  const [session, setSession] = useState(resumeSession);
  const [notice, setNotice] = useState<string | undefined>(undefined);

  function signIn(session: Session) {
    // Unless a link has chosen the view, one who sees only their own mail begins with it.
    if (!location.hash && !session.observes) history.replaceState(null, '', '#/mail');
    setSession(session);
  }

  /** Drafts wait for a person who was signed out against their will. */
  function signOut(reason?: string) {
    forgetSession();
    if (!reason) forgetDrafts();
    setNotice(reason);
    setSession(undefined);
  }

  if (!session) return <SignIn notice={notice} onSignedIn={signIn} />;
  return (
    <SessionContext.Provider value={session}>
      <SignedIn onSignOut={signOut} />
    </SessionContext.Provider>
  );
}

keepAimSteady();
rememberPlaces();
render(<App />, document.getElementById('app') as HTMLElement);
