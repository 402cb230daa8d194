import assert from 'node:assert/strict';
import { LocalPostOffice } from 'sortroom/testing';

let url;
{
  await using local = await LocalPostOffice.start();
  assert.equal((await (await local.client('ada')).agentsList()).self, 'ada');
  url = local.url;
}
await assert.rejects(fetch(url));
