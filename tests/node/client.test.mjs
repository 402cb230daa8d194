// The client against peers that misbehave, and its configuration.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, describe, test } from 'node:test';
import { inspect } from 'node:util';
import { agentsList, isPostOfficeError, messagesAck, messagesRead, PostOffice, postOfficeCall } from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { eventually, launch, ok, temporaryFolder, times } from '../support/office.mjs';
import { freePort, startPeer } from '../support/peers.mjs';

const vectors = (name) => readFileSync(`tests/vectors/${name}.json`, 'utf8');
const peerProcess = launch(process.execPath, ['tests/vectors/peer.mjs']);
const peer = await peerProcess.nextLine();
after(() => peerProcess.stop());
const token = 'tok-SECRET';
const send = { to: 'a', thread: 't', summary: 's' };
const transports = { fetch: () => ({}), nodeHttp: () => ({ transport: nodeHttp() }) };

for (const [run, transport] of Object.entries(transports)) {
  describe(`through ${run}`, () => {
    JSON.parse(vectors('client')).forEach((vector, index) => {
      test(vector.name, async () => {
        const at = (part) =>
          new PostOffice({ url: `${peer}/${part}/${run}/${index}`, token, ...transport(), ...vector.options });
        const result = await at('case').call(vector.verb, vector.payload);
        if (vector.result) assert.deepEqual(result, vector.result);
        else {
          const { error, hint, ...fields } = result;
          assert.deepEqual(fields, vector.error);
          for (const words of vector.says ?? []) assert.ok(`${error} ${hint}`.includes(words), `${error} ${hint}`);
          assert.doesNotMatch(JSON.stringify(result), /SECRET/);
        }
        assert.deepEqual((await at('seen').agentsList()).requests, vector.requests);
      });
    });

    test('a refused connection shows that nothing was written', async () => {
      const office = new PostOffice({ url: `http://localhost:${await freePort()}`, token, retries: 0, ...transport() });
      const { code, maybeApplied } = await office.messagesSend(send);
      assert.deepEqual([code, maybeApplied], ['HQ_UNAVAILABLE', false]);
    });

    test('an abort with any reason settles the call and closes its connection', async (t) => {
      let closed;
      const { url, requests } = await startPeer(t, (_, response, index) => {
        if (index > 0) response.end('{}');
        else closed = once(response, 'close');
      });
      const office = new PostOffice({ url, token, ...transport() });
      const controller = new AbortController();
      const call = office.messagesSend(send, controller);
      await eventually(() => requests.length);
      controller.abort('a reason');
      assert.deepEqual([(await call).code, (await call).maybeApplied], ['HQ_UNAVAILABLE', true]);
      await closed;
      assert.equal((await office.messagesSend(send, controller)).maybeApplied, false);
      assert.deepEqual(await office.agentsList(), {});
      assert.equal(requests.length, 2);
    });
  });
}

function setUp(t, variables, files = {}) {
  const home = temporaryFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }
  const before = { ...process.env };
  const clear = () => {
    for (const name of Object.keys(process.env)) if (/^(SORTROOM|DECIBEL)_/.test(name)) delete process.env[name];
  };
  clear();
  Object.assign(process.env, { HOME: home, USERPROFILE: home }, variables);
  t.after(() => {
    clear();
    Object.assign(process.env, before);
  });
  return home;
}

for (const vector of JSON.parse(vectors('config').replaceAll('{peer}', `${peer}/echo`))) {
  test(`configuration: ${vector.name}`, async (t) => {
    setUp(t, vector.variables, vector.files);
    const result = await agentsList();
    if (vector.url) return assert.deepEqual(result, { url: vector.url, token: vector.token });
    assert.equal(result.code, 'HQ_NOT_CONFIGURED');
    assert.ok(result.error.includes(vector.says), result.error);
    assert.match(result.hint, /^Run `sortroom token issue NAME --save`.*--as NAME.*hq\.issue_agent_token/);
    assert.doesNotMatch(JSON.stringify(result), /SECRET/);
  });
}

test('a saved token is read again after a 401', async (t) => {
  const { url, requests } = await startPeer(t, ({ headers }, response) => {
    response.writeHead(headers.authorization === 'Bearer new' ? 200 : 401).end('{}');
  });
  const home = setUp(t, { SORTROOM_URL: url, SORTROOM_AGENT: 'a' }, { '.sortroom/tokens/a.token': 'old' });
  const office = new PostOffice();
  assert.equal((await office.agentsList()).code, 'HQ_UNAUTHORIZED');
  writeFileSync(join(home, '.sortroom/tokens/a.token'), 'new');
  await ok(office.agentsList());
  assert.equal(requests.length, 3);
});

test('a stand-in for the global fetch gets the exact body, and cannot break the next call', async (t) => {
  setUp(t, { SORTROOM_URL: `${peer}/echo`, SORTROOM_TOKEN: token });
  const fetch = t.mock.method(globalThis, 'fetch', async () => ({
    ok: true,
    status: 200,
    text: async () => '{"a":1}',
  }));
  assert.deepEqual(await messagesRead(), { a: 1 });
  await messagesAck({ message: 'm' });
  const bodies = fetch.mock.calls.map((call) => call.arguments[1].body);
  assert.deepEqual(bodies, ['{"verb":"messages.read"}', '{"verb":"messages.ack","message":"m"}']);
  const throwing = () => {
    throw Object.create(null);
  };
  for (const broken of [async () => undefined, async () => ({}), throwing, () => Promise.reject(token)]) {
    const result = await new PostOffice({ fetch: broken, retries: 0 }).agentsList();
    assert.equal(result.code, 'HQ_UNAVAILABLE');
    assert.doesNotMatch(result.error, /SECRET/);
  }
  fetch.mock.restore();
  assert.equal((await agentsList()).token, token);
});

test('input that cannot be sent is rejected without a request', async (t) => {
  const { url, requests } = await startPeer(t, (_, response) => response.end('{}'));
  setUp(t, { SORTROOM_URL: url, SORTROOM_TOKEN: token });
  const circular = {};
  circular.self = circular;
  for (const payload of [circular, { n: 1n }, [1], 'text', { summary: 'x'.repeat(4 << 20) }]) {
    assert.equal((await postOfficeCall('messages.send', payload)).code, 'HQ_REJECTED');
  }
  assert.match((await postOfficeCall('messages.burn')).error, /Supported: agents\.list/);
  for (const options of [{ url }, { token }, { timeoutMs: -1 }, { retries: 1.5 }, { allowHttp: 'yes' }, { agent: 5 }]) {
    const { code, error } = await new PostOffice(options).agentsList();
    assert.equal(code, 'HQ_NOT_CONFIGURED');
    assert.ok(error.includes(`\`${Object.keys(options)[0]}\``), error);
  }
  assert.deepEqual(requests, []);
});

test('calls queued behind a silent server fail together, not one time-out after another', async (t) => {
  const { url, requests } = await startPeer(t, (_, response, index) => {
    if (index === 0) response.writeHead(200, { 'sortroom-protocol': '1' }).end('{}');
  });
  const office = new PostOffice({ url, token, retries: 0, timeoutMs: 1500 });
  await ok(office.agentsList());
  const results = await Promise.all(times(2000, () => office.messagesSend(send)));
  assert.equal(requests.length, 1 + 4);
  assert.equal(results.filter((result) => result.maybeApplied).length, 4 * 256);
});

test('a client does not show its token', () => {
  const office = new PostOffice({ url: peer, token });
  assert.doesNotMatch(inspect(office, { showHidden: true, depth: 9 }) + JSON.stringify(office), /SECRET/);
});

test('only a text error with one of the six codes is a post-office error', () => {
  assert.equal(isPostOfficeError({ error: '', code: 'HQ_REJECTED' }), true);
  const others = [
    null,
    'HQ_REJECTED',
    { error: null, code: null },
    { code: 'HQ_REJECTED' },
    { error: 'x', code: 'toString' },
  ];
  assert.deepEqual(others.filter(isPostOfficeError), []);
});

test('a body that stalls has its connection closed, though memory was collected', async (t) => {
  let isClosed = false;
  const peer = await startPeer(t, (_, response) => {
    response.on('close', () => (isClosed = true)).write('{');
  });
  const code = `
    const office = new (require('sortroom').PostOffice)({ url: '${peer.url}', token: 't', retries: 0, timeoutMs: 2000 });
    (async () => {
      setInterval(gc, 100);
      console.log((await office.agentsList()).code);
    })();`;
  const client = launch(process.execPath, ['--expose-gc', '--eval', code]);
  t.after(() => client.stop());
  assert.equal(await client.nextLine(), 'HQ_UNAVAILABLE');
  await eventually(() => isClosed);
});
