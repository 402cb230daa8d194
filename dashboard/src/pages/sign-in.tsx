import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { isPostOfficeError } from 'sortroom';
import { type Session, signIn, usualAddress } from '../data/session';
import { Problem } from '../parts/basics';
import { Brand } from '../parts/frame';

/** The library's own hints speak of settings that a browser does not have. */
function explain(error: unknown, url: string): string {
  if (!isPostOfficeError(error)) return String(error);
  const { code, status } = error;
  if (code === 'HQ_UNAUTHORIZED')
    return 'The post office does not accept this token. It may have expired or been revoked.';
  if (code !== 'HQ_UNAVAILABLE' || status !== undefined) return error.error;
  if (`${url}/`.startsWith(`${location.origin}/`)) return 'The post office is not answering. Check that it is running.';
  return `The post office is not answering this page. Check that it is running with --allow-origin ${location.origin}`;
}

const OWN_OFFICE_ONLY =
  'This page may call only the post office that served it. Open the other address in the browser.';

export function SignIn({ notice, onSignedIn }: { notice?: string; onSignedIn: (session: Session) => void }) {
  const [address, setAddress] = useState(usualAddress);
  const [problem, setProblem] = useState(notice);
  const [isBlocked, setIsBlocked] = useState(false);
  const [isBusy, setIsBusy] = useState(false);
  const [mayNeedHttp, setMayNeedHttp] = useState(false);
  const token = useRef<HTMLInputElement>(null);
  const allowHttp = useRef<HTMLInputElement>(null);

  useLayoutEffect(() => token.current?.focus(), []);
  useEffect(() => {
    document.title = 'Sign in · sortroom';
    const note = (event: SecurityPolicyViolationEvent) => {
      if (event.effectiveDirective === 'connect-src') setIsBlocked(true);
    };
    document.addEventListener('securitypolicyviolation', note);
    return () => document.removeEventListener('securitypolicyviolation', note);
  }, []);

  async function submit(event: Event) {
    event.preventDefault();
    const url = address.trim();
    setProblem(undefined);
    setIsBlocked(false);
    setIsBusy(true);
    try {
      onSignedIn(await signIn({ url, token: token.current?.value ?? '', allowHttp: !!allowHttp.current?.checked }));
    } catch (error) {
      const needsHttp = isPostOfficeError(error) && error.error.includes('allowHttp');
      if (needsHttp) setMayNeedHttp(true);
      setProblem(needsHttp ? 'Over plain http, others on the network could read the token.' : explain(error, url));
      setIsBusy(false);
    }
  }

  // The fields have no `name`, so even a form that the browser submitted itself would carry no token.
  return (
    <main class="sign-in">
      <p class="brand">
        <Brand />
      </p>
      <form class="card" onSubmit={submit}>
        <h1>Sign in</h1>
        <p class="quiet">Answer your mail, and see what is waiting on whom. Looking marks nothing as read.</p>
        <label>
          Token
          <input ref={token} type="password" required pattern=".*\S.*" autocomplete="off" />
        </label>
        <label>
          Post office
          <input type="url" required value={address} onInput={(event) => setAddress(event.currentTarget.value)} />
        </label>
        <Problem>{isBlocked ? OWN_OFFICE_ONLY : problem}</Problem>
        {mayNeedHttp && (
          <label class="choice">
            <input ref={allowHttp} type="checkbox" />I trust this network: use plain http
          </label>
        )}
        <button type="submit" class="primary" aria-busy={isBusy}>
          {isBusy ? 'Signing in…' : 'Sign in'}
        </button>
      </form>
      <p class="quiet">
        To get a token that sees everything, run <code>sortroom token issue watcher --observer</code>
      </p>
    </main>
  );
}
