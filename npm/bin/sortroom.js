#!/usr/bin/env node
// Runs the binary from this platform's package.
//
// That package is not among the optional dependencies, because it is not published: npm would install whatever
// somebody else had published under its name.

import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { isatty } from 'node:tty';

const require = createRequire(import.meta.url);
const { version } = require('../../package.json');
const name = `sortroom-${process.platform}-${process.arch}`;

function fail(message) {
  console.error(`sortroom: ${message}`);
  process.exit(1);
}

function findBinary() {
  try {
    return require.resolve(name);
  } catch {
    return fail(`the command comes in a package of its own, which is not installed here.
It is in no registry, so do not install it by name. In a checkout of sortroom run \`./dev dist\`, and then here:

  npm install CHECKOUT/dist/command/${name}-${version}.tgz

The Python package and \`cargo install\` also give you the command. The library works without it.`);
  }
}

/** Starts the binary so that it behaves as if it were this process. */
function start(binary, args) {
  if (process.platform === 'win32') return spawn(binary, args, { stdio: 'inherit' });
  // Node has forgotten which signals were ignored, but `nohup` also leaves no stream on a terminal.
  const hangUp = [0, 1, 2].some(isatty) ? '' : 'trap "" HUP;';
  // If this process is killed, the pipe closes with no line in it.
  const script = `${hangUp} { read -r _ <&3 || kill $$; } >/dev/null 2>&1 & exec "$0" "$@" 3<&-`;
  const child = spawn('/bin/sh', ['-c', script, binary, ...args], { stdio: [0, 1, 2, 'pipe'] });
  return child.on('exit', () => child.stdio[3].on('error', () => {}).end('\n'));
}

const child = start(findBinary(), process.argv.slice(2));
// On Windows the console tells the child itself, and `kill` would end it with no time to drain.
const forward = (signal) => process.platform === 'win32' || child.kill(signal);
const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
for (const signal of signals) process.on(signal, forward);
child.on('error', (error) => fail(`the binary in ${name} cannot be run: ${error.message}`));
child.on('exit', (status, signal) => {
  for (const signal of signals) process.off(signal, forward);
  process.exitCode = status ?? 1;
  if (signal) process.kill(process.pid, signal);
});
