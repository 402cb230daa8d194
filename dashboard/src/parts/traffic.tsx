import type { Sighting } from '../data/activity';
import { duration, now } from '../data/time';
import { Card, count } from './basics';

const MOST_BARS = 48;
const FEWEST_BARS = 16;
const HEIGHT = 100;
const BAR_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400];

/** Counts in equal steps, oldest first. A step starts on a round time, so that bars keep their height as time passes. */
function tally(times: number[]): { stepMs: number; bars: number[] } {
  const [first, end] = [Math.min(...times), Math.max(now(), ...times)];
  const fitting = (end - first) / (MOST_BARS - 1) / 1000;
  const stepMs = 1000 * (BAR_SECONDS.find((step) => step >= fitting) ?? Math.ceil(fitting / 86_400) * 86_400);
  const stepsAgo = (time: number) => Math.floor(end / stepMs) - Math.floor(time / stepMs);
  const bars = Array<number>(Math.max(FEWEST_BARS, stepsAgo(first) + 1)).fill(0);
  for (const time of times) bars[stepsAgo(time)] = (bars[stepsAgo(time)] ?? 0) + 1;
  return { stepMs, bars: bars.reverse() };
}

export function Traffic({ latest }: { latest: Sighting[] }) {
  if (latest.length === 0) {
    return (
      <Card title="Traffic">
        <p class="empty">No messages yet.</p>
      </Card>
    );
  }
  const { stepMs, bars } = tally(latest.map((message) => Date.parse(message.created_at)));
  const peak = Math.max(...bars);
  const scale = `peak ${peak} in ${duration(stepMs)}`;
  const note = `latest ${count(latest.length, 'message')}`;
  const path = bars.map((bar, place) => `M${place + 0.12} ${HEIGHT}v${(-bar / peak) * HEIGHT}h0.76V${HEIGHT}z`);
  return (
    <Card title="Traffic" note={note}>
      <div class="chart">
        <svg viewBox={`0 0 ${bars.length} ${HEIGHT}`} preserveAspectRatio="none" role="img">
          <title>{`The ${note}, ${scale}`}</title>
          <path d={path.join('')} />
        </svg>
        <div class="quiet">
          <span>{duration(bars.length * stepMs)} ago</span>
          <span>{scale}</span>
          <span>now</span>
        </div>
      </div>
    </Card>
  );
}
