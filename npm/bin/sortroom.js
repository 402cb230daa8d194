#!/usr/bin/env node
// Runs the binary from this platform's package.
//
// That package is not among the optional dependencies, because it is not published: npm would install whatever
// somebody else had published under its name.

import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';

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

const child = spawn(findBinary(), process.argv.slice(2), { stdio: 'inherit' });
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
