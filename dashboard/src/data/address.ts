// Each view's address, which is the page's fragment.

import { useEffect, useState } from 'preact/hooks';
import type { Handoff, Message } from 'sortroom';

export interface Address {
  view: string;
  /** Of the run, thread or agent, if the view is of one. */
  id: string | undefined;
  query: Record<string, string | undefined>;
}

export function link(path: string, query: Address['query'] = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  return `#/${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`;
}

export const agentLink = (name: string): string => link(`agents/${name}`);
export const runLink = (id: string): string => link(`runs/${id}`);
export const threadLink = (id: string): string => link(`threads/${id}`);
export const messageLink = ({ thread, id }: Pick<Message, 'thread' | 'id'>) => link(`threads/${thread}`, { at: id });
export const offerLink = ({ thread, id }: Handoff): string => link(`threads/${thread}`, { offer: id });

function current(): Address {
  const [, view = '', id, query] = location.hash.match(/^#\/([^/?]*)(?:\/([^?]+))?\/?(?:\?(.*))?$/) ?? [];
  return { view, id, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Going where the page already is counts as a visit too, but adds nothing to the history. */
export function go(href: string): void {
  if (location.hash === href) dispatchEvent(new Event('hashchange'));
  else location.hash = href;
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    const [follow, first] = [() => setAddress(current()), JSON.stringify(address)];
    addEventListener('hashchange', follow);
    if (JSON.stringify(current()) !== first) follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return address;
}
