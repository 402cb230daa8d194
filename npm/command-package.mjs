// `node npm/command-package.mjs BINARY FOLDER` lays out the package that carries the command for this platform.

import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [binary, folder] = process.argv.slice(2);
const { platform, arch } = process;
const { version, license } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
const suffix = platform === 'win32' ? '.exe' : '';

const manifest = {
  name: `sortroom-${platform}-${arch}`,
  version,
  description: `The sortroom command for ${platform} on ${arch}`,
  license,
  os: [platform],
  cpu: [arch],
  main: `sortroom${suffix}`,
  // Yarn would otherwise leave the binary inside a zip file.
  preferUnplugged: true,
};

cpSync(binary + suffix, join(folder, manifest.main));
cpSync(new URL('../LICENSE', import.meta.url), join(folder, 'LICENSE'));
writeFileSync(join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
