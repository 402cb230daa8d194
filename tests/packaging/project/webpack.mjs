// `node webpack.mjs ENTRY TARGET FOLDER`: webpack with no loader, plugin or experiment.

import { resolve } from 'node:path';
import webpack from 'webpack';

const [entry, target, folder] = process.argv.slice(2);
const output = { path: resolve(folder), filename: 'bundle.js' };
webpack({ mode: 'production', entry, target, output, performance: false }, (error, stats) => {
  if (error || stats.hasErrors() || stats.hasWarnings()) throw error ?? new Error(stats.toString());
});
