// The organisation's agents, which the frame reads for every view.

import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Agent } from 'sortroom';

export const RosterContext = createContext<Agent[]>([]);
export const useRoster = (): Agent[] => useContext(RosterContext);

/** Whoever has kept mail waiting longest comes first. */
export function longestWaitFirst(agents: Agent[]): Agent[] {
  const waitingSince = (agent: Agent) => Date.parse(agent.oldest_unacked_at ?? '') || Number.MAX_SAFE_INTEGER;
  return agents.toSorted((a, b) => waitingSince(a) - waitingSince(b) || a.name.localeCompare(b.name));
}
