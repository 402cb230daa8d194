import { go, messageLink } from '../data/address';
import { useSession } from '../data/session';
import { Heading } from '../parts/page';
import { Composer } from '../write/composer';

export function WritePage({ to = '' }: { to: string | undefined }) {
  const { writes } = useSession();
  const note =
    'This starts a thread. A run ends in an answer or a failure by its deadline; a request only asks for a reply.';
  // The reply may come after the person has gone elsewhere.
  const here = location.hash;
  return (
    <div class="page narrow">
      <Heading title="Write" note={writes ? note : 'This token can look, but not write.'} />
      {writes && (
        <Composer key={to} usual={[to]} onSent={(message) => location.hash === here && go(messageLink(message))} />
      )}
    </div>
  );
}
