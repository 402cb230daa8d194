import { useSession } from '../data/session';
import { useLive } from '../live/live';
import { Card, count } from './basics';

const HEIGHT = 100;

export function Traffic() {
  const session = useSession();
  const { counts = [] } = useLive(() => session.ask('messages.count', { minutes: 60 }), []) ?? {};
  const [total, peak] = [counts.reduce((sum, bar) => sum + bar, 0), Math.max(0, ...counts)];
  const note = `${count(total, 'message')} in the last hour${session.observes ? '' : ', among all agents'}`;
  const scale = `peak ${peak.toLocaleString('en')} in a minute`;
  const bar = (messages: number, place: number) =>
    messages ? `M${place + 0.12} ${HEIGHT}v${-Math.max(2, (messages / peak) * HEIGHT)}h0.76V${HEIGHT}z` : '';
  return (
    <Card title="Traffic" note={counts.length > 0 && note}>
      <div class="chart">
        <svg
          viewBox={`0 0 ${counts.length} ${HEIGHT}`}
          preserveAspectRatio="none"
          role="img"
          aria-label="Messages in each minute"
        >
          <path d={counts.map(bar).join('')} />
        </svg>
        <div class="quiet">
          <span>1 h ago</span>
          <span>{peak > 0 && scale}</span>
          <span>now</span>
        </div>
      </div>
    </Card>
  );
}
