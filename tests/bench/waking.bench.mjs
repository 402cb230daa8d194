// How soon a coding agent's waiter signals, and what each hook costs as a whole process.

import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Workstation } from '../support/coding.mjs';
import { eventually, ok, readAll, times } from '../support/office.mjs';
import { median, printFigure } from './measure.mjs';

const station = await Workstation.make();
try {
  await station.setup('claude', 'builder');
  const [session, human, builder] = [station.session('claude'), station.office('human'), station.office('builder')];
  const send = (tier) => ok(human.messagesSend({ to: 'builder', subject: 'Work', summary: 'x'.repeat(200), tier }));
  const clear = async () => builder.ack((await readAll(builder)).map((message) => message.id));

  const signals = [];
  while (signals.length < 21) {
    const waiter = session.waiter();
    await eventually(() => station.waiting());
    await sleep(100);
    const start = performance.now();
    await send();
    await waiter.ended;
    signals.push(performance.now() - start);
  }
  printFigure("From a send to the waiter's signal, with its wait for a burst", median(signals), 'ms', { atMost: 300 });

  for (const [event, count] of [
    ['SessionStart', 0],
    ...['UserPromptSubmit', 'PostToolUse', 'Stop'].flatMap((event) => [0, 15].map((count) => [event, count])),
    ['SessionEnd', 0],
  ]) {
    const spans = [];
    while (spans.length < 41) {
      await clear();
      await Promise.all(times(count, () => send('urgent')));
      const start = performance.now();
      execFileSync('sh', ['-c', session.command(event, false)], { env: station.env, input: session.input(event) });
      spans.push(performance.now() - start);
    }
    printFigure(`The ${event} hook and its shell, ${count} new messages`, median(spans), 'ms', { atMost: 20 });
  }
} finally {
  await station.close();
}
