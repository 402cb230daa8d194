// `sortroom/testing`, as a TypeScript user writes it.

import type { PostOffice } from 'sortroom';
import { LocalPostOffice } from 'sortroom/testing';

export async function names(): Promise<string[]> {
  await using local = await LocalPostOffice.start();
  const ada: PostOffice = await local.client('ada');
  const bob = await local.client('bob', { throws: true, org: 'other' });
  // @ts-expect-error Its failures are returned, so they must be ruled out first.
  (await ada.agentsList()).self;
  return [local.url, await local.token('cy', { observer: true }), (await bob.agentsList()).self];
}
