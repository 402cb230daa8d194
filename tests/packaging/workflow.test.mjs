import { test } from 'node:test';
import { checkout, run, tool } from './install.mjs';

test('actionlint finds nothing in the GitHub workflow', () =>
  run(checkout, [tool('actionlint'), '.github/workflows/ci.yml']));
