// The generated Kotlin, on the JVM. The Swift is generated, but there is no compiler for it here.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, before, test } from 'node:test';
import { examples } from '../support/docs.mjs';
import { Server } from '../support/office.mjs';
import { dist, folderWith, run, tool } from './install.mjs';

const folder = folderWith('build/uniffi/', 'tests/packaging/kotlin/');
const home = join(process.env.SORTROOM_CACHE, 'kotlin');
const jars = [
  process.env.JNA_JAR ?? '/usr/share/java/jna.jar',
  ...['kotlin-stdlib', 'kotlinx-coroutines-core-jvm'].map((name) => join(home, `libexec/kotlin/lib/${name}.jar`)),
];
const classPath = ['-classpath', [...jars, 'classes'].join(delimiter)];
const java = [tool('kotlin', 'java'), ...classPath, `-Djna.library.path=${folder}`];
const server = await Server.start({ command: dist.binary });
after(() => server.stop());

before(async () => {
  writeFileSync(join(folder, 'Example.kt'), examples('docs/install.md', 'kotlin')[0]);
  const sources = ['kotlin', 'Checks.kt', 'Example.kt'];
  const env = { CONDA_PREFIX: home, JAVA_HOME: join(home, 'lib/jvm') };
  await run(folder, [tool('kotlin', 'kotlinc'), ...sources, ...classPath, '-d', 'classes'], env);
});

test('Kotlin has the verbs, ask, files, typed errors, receipts and the digest', async () => {
  const org = server.org();
  const printed = await run(folder, [
    ...java,
    'checks.ChecksKt',
    server.url,
    org.token('planner', ...['read', 'write', 'manage'].map((scope) => `--scope=postoffice.${scope}`)),
    org.token('engineer'),
  ]);
  assert.equal(printed, 'All checks passed.');
});

test("the manual's Kotlin example", async () => {
  const org = server.org();
  const engineer = org.client('engineer');
  await run(folder, [...java, 'ExampleKt'], { SORTROOM_URL: server.url, SORTROOM_TOKEN: org.token('planner') });
  assert.equal((await engineer.messagesRead()).messages[0].summary, 'Hello');
});

test('the Swift declares the same calls', () => {
  const swift = readFileSync(join(folder, 'swift/Sortroom.swift'), 'utf8');
  const verbs = `agentsList agentsCreate agentsUpdate agentsRetire threadsOpen handoffRequest handoffRespond
    messagesSend messagesRead messagesAck messagesWithdraw messagesSearch
    runsProgress runsRetry runsAttach runsWatch ask upload download`;
  for (const verb of verbs.split(/\s+/)) assert.match(swift, new RegExp(`func ${verb}\\(.*\\) *async throws`));
});
