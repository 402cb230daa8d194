// 64 agents each send to random others, one send at a time, and every message is received and acked.
// Redis is read in both of its ways, and the better one counts. Each contender's agents live in processes of their own.

import { Server, times } from '../support/office.mjs';
import {
  alternate,
  cpuMicroseconds,
  median,
  printFigure,
  printRatio,
  ROUND_MS,
  ROUNDS,
  startParty,
} from './measure.mjs';
import { startRedis } from './redis.mjs';

const AGENTS = 64;
const WAYS = { ours: 'sortroom', together: 'Redis, one read for all', apart: 'Redis, one read for each' };
const [server, redis] = [await Server.start(), await startRedis()];
const sum = (values) => values.reduce((total, value) => total + value, 0);
const tokens = times(AGENTS, (agent) => server.token(`agent${agent}`));

/** Starts one contender's processes, and shares the agents out among them. */
async function startTeam(way, script, processes) {
  const settings = { way, url: server.url, tokens, port: redis.port, roundMs: ROUND_MS };
  const parties = times(processes, (party) => {
    const own = times(AGENTS / processes, (index) => index * processes + party);
    return startParty(script, JSON.stringify({ ...settings, own }));
  });
  const askAll = (line) => Promise.all(parties.map(({ ask }) => ask(JSON.stringify(line))));
  await askAll(['ready']);
  const sides = [parties.map(({ pid }) => pid), [way === 'ours' ? server.process.pid : redis.pid]];
  const cpu = () => sides.map((pids) => sum(pids.map(cpuMicroseconds)));
  const costs = [];

  /** Deliveries a second. The round ends when the last ack is confirmed. */
  async function round() {
    const [before, start] = [cpu(), performance.now()];
    const sent = await askAll(['send']);
    const due = times(AGENTS, (agent) => sum(sent.map((counts) => counts[agent])));
    await askAll(['drain', due]);
    const ms = performance.now() - start;
    costs.push(cpu().map((used, side) => (used - before[side]) / sum(due)));
    return (sum(due) * 1000) / ms;
  }
  return {
    round,
    latency: async () => median((await askAll(['latency']))[0]),
    cost: (side) => median(costs.slice(-ROUNDS).map((cost) => cost[side])),
    stop: () => Promise.all(parties.map((party) => party.stop())),
  };
}

for (const [from, script, processes] of [
  ['Node', 'deliveries/party.mjs', 1],
  ['Python asyncio', 'deliveries/party.py', 1],
  ['8 Node processes', 'deliveries/party.mjs', 8],
]) {
  await redis.lone.flushall();
  for (const way of ['together', 'apart']) {
    await Promise.all(times(AGENTS, (agent) => redis.client.xgroup('CREATE', way + agent, 'readers', '$', 'MKSTREAM')));
  }
  const teams = {};
  for (const way of Object.keys(WAYS)) teams[way] = await startTeam(way, script, processes);
  const measure = (name) => alternate(Object.fromEntries(Object.keys(WAYS).map((way) => [way, teams[way][name]])));

  // Each process has only its share of a round in which to warm up.
  for (const team of Object.values(teams)) for (let count = 1; count < processes; count += 2) await team.round();
  const rates = await measure('round');
  const best = Math.max(rates.together, rates.apart);
  printRatio(`Deliveries, ${from}, beside Redis`, rates.ours, best, '/s', { atLeast: 2 });
  for (const [way, name] of Object.entries(WAYS)) {
    const [client, store] = [0, 1].map((side) => teams[way].cost(side).toFixed(1));
    printFigure(`  ${name}`, rates[way], `/s; CPU for one: client ${client} µs, server ${store} µs`);
  }
  if (from === 'Node') {
    const ms = await measure('latency');
    const work = 'From a send to its recipient, one every 20 ms, beside Redis';
    printRatio(work, ms.ours, Math.min(ms.together, ms.apart), 'ms', { atMost: 1 });
  }
  await Promise.all(Object.values(teams).map((team) => team.stop()));
}

await Promise.all([server.stop(), redis.stop()]);
