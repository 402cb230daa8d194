// `node npm/library-package.mjs FOLDER` lays out the built library for packing.
//
// The checkout's `prepare` script serves an install from git. In a tarball, npm would block it and warn.

import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [folder] = process.argv.slice(2);
const inCheckout = (path) => new URL(`../${path}`, import.meta.url);
const { scripts, devDependencies, ...manifest } = JSON.parse(readFileSync(inCheckout('package.json'), 'utf8'));

for (const path of [...manifest.files, 'README.md', 'LICENSE']) {
  cpSync(inCheckout(path), join(folder, path), { recursive: true });
}
writeFileSync(join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
