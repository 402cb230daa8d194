// `sortroom setup` edits other programs' settings as their owner would.

import assert from 'node:assert/strict';
import { chmodSync, cpSync, lstatSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Workstation } from '../support/coding.mjs';
import { seeded } from '../support/seeded.mjs';

const CLAUDE = 'project/.claude/settings.local.json';
const CODEX = 'home/.codex/config.toml';
const GEMINI = 'home/.gemini/settings.json';
const OWN_HOOK = '"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}';
const OWNERS = {
  claude: {
    [CLAUDE]: `{\n  // Mine.\n  "zeta": 1.50,\n  "permissions": {\n    "allow": ["Bash(ls)"] /* few */\n  },\n  ${OWN_HOOK}\n}\n`,
    'home/.claude.json': '{\n\t"zeta": "\\u00e9 \\ud83d\\ude80 C:\\\\udab cut\\ud83d \ufdd0",\n\t"mcpServers": {}\n}\n',
  },
  codex: {
    [CODEX]:
      "# Mine.\nzeta = 1.50 # kept\n\n[mcp_servers.other]\ncommand = 'x'\n\n[alpha]\nb = [ 1,2 ]\n\n# The end.\n",
    'home/.codex/hooks.json': `{\n  ${OWN_HOOK}\n}\n`,
  },
  gemini: { [GEMINI]: `// Mine.\n{\n    "zeta": [1, 2,],\n    ${OWN_HOOK},\n}\n` },
  opencode: {
    'home/.config/opencode/.npmrc': '; Mine.\nfund=false\n',
    'home/.config/opencode/opencode.jsonc': '{\n  // Mine.\n  "permission": {"*": "ask"}\n}\n',
  },
};
const STYLES = {
  LF: (text) => text,
  'CRLF and a BOM': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'no last line break': (text) => text.trimEnd(),
  empty: () => '',
};

/** Whether all of `part` is in `whole`, in order, white space aside. */
function isWithin(part, whole) {
  let at = 0;
  for (const word of part.match(/[\w.#/*\\]+/g) ?? []) {
    at = whole.indexOf(word, at);
    if (at < 0) return false;
  }
  return true;
}

for (const [program, files] of Object.entries(OWNERS)) {
  test(`${program}: all else stays, a second run changes nothing, and --remove undoes it`, async (t) => {
    const station = await Workstation.make(t);
    const bare = station.snapshot();
    await station.setup(program, 'builder');
    await station.must(['setup', program, '--remove']);
    assert.deepEqual(station.snapshot(), bare);

    for (const [style, restyle] of Object.entries(STYLES)) {
      for (const [path, text] of Object.entries(files)) station.write(path, restyle(text));
      const before = station.snapshot();
      const output = await station.setup(program, 'builder');
      const after = station.snapshot();
      for (const path of Object.keys(files)) {
        assert.ok(output.includes(`Changed ${join(station.root, path)}`), output);
        assert.match(after[path], /sortroom/);
        assert.ok(isWithin(before[path], after[path]), `${style}: ${after[path]}`);
        if (style.startsWith('CRLF')) assert.match(after[path], /^\ufeff([^\r\n\ufeff]|\r\n)*$/);
      }
      assert.ok(!JSON.stringify(after).includes(station.token('builder')));
      assert.doesNotMatch(await station.setup(program, 'builder'), /Changed|Issued|Started/);
      assert.deepEqual(station.snapshot(), after);
      await station.must(['setup', program, '--as', 'builder', '--remove']);
      assert.deepEqual(station.snapshot(), before, style);
    }
  });
}

test('only our tools are allowed, and only Codex leaves the user a step', async (t) => {
  const station = await Workstation.make(t);
  for (const program of ['claude', 'gemini', 'opencode'])
    assert.doesNotMatch(await station.setup(program, program), /Left/);
  assert.match(await station.setup('codex', 'codex'), /Left for you: Codex runs no hook until you trust it/);
  assert.deepEqual(JSON.parse(station.read(CLAUDE)).permissions, { allow: ['mcp__sortroom'] });
  assert.deepEqual(JSON.parse(station.read('home/.config/opencode/opencode.json')).permission, {
    'sortroom_*': 'allow',
  });
  assert.deepEqual(Object.keys(JSON.parse(station.read(GEMINI))), ['mcpServers', 'hooks']);
  assert.match(station.read(CODEX), /^\[mcp_servers\.sortroom\]\n(\w+ = .*\n){3}$/);
});

test('--remove keeps later edits, and puts back a server that setup replaced', async (t) => {
  const station = await Workstation.make(t);
  const old = '# My mail.\n[mcp_servers.sortroom]\ncommand = "old"\n\n[tui]\na = 1\n';
  station.write(CODEX, old);
  station.write(CLAUDE, '{"permissions": {"allow": ["mcp__sortroom"]}}');
  await station.setup('codex', 'reviewer');
  await station.setup('claude', 'builder');
  assert.match(station.read(CODEX), /^# My mail\.\n\[mcp_servers\.sortroom\]\n/);
  station.write(CODEX, `${station.read(CODEX)}b = 2 # later\n`);
  station.write(CLAUDE, station.read(CLAUDE).replace('{', '{"later": true,'));
  for (const program of ['codex', 'claude']) await station.must(['setup', program, '--remove']);
  assert.equal(station.read(CODEX), `${old}b = 2 # later\n`);
  assert.deepEqual(JSON.parse(station.read(CLAUDE)), { later: true, permissions: { allow: ['mcp__sortroom'] } });
});

test('whatever the settings hold, and however they are rewritten, --remove gives back their meaning', async (t) => {
  const station = await Workstation.make(t);
  const random = seeded(17);
  const pick = (...choices) => random.pick(choices);
  const hook = { hooks: [{ type: 'command', command: 'date' }] };
  for (let round = 0; round < 25; round += 1) {
    const settings = {
      hooks: pick(undefined, {}, { AfterTool: pick([], [hook]), Other: pick(undefined, [hook]) }),
      text: pick(undefined, 'é "\\ // }', [{}]),
      mcpServers: pick(undefined, {}, { other: {}, sortroom: pick(undefined, { command: 'old' }) }),
    };
    station.write(GEMINI, JSON.stringify(settings, null, pick(0, 2, '\t')));
    await station.setup('gemini', 'builder');
    station.write(GEMINI, JSON.stringify({ round, ...JSON.parse(station.read(GEMINI)) }, null, pick(0, 4)));
    await station.must(['setup', 'gemini', '--remove']);
    assert.equal(JSON.stringify(JSON.parse(station.read(GEMINI))), JSON.stringify({ round, ...settings }));
  }
});

test('a file that cannot be edited is left alone, with a message, and nothing else is done', async (t) => {
  for (const [program, path, content, cause] of [
    ['claude', CLAUDE, '{"a": 1 "b": 2}', /line 1/],
    ['claude', CLAUDE, '[]', /not a JSON object/],
    ['claude', CLAUDE, '{"permissions": {"allow": "all"}}', /`allow` is not a list/],
    ['claude', CLAUDE, '['.repeat(100_000), /./],
    ['gemini', GEMINI, '{"hooks": 3}', /`hooks` is not an object/],
    ['gemini', GEMINI, Buffer.from('\ufeff{}', 'utf16le'), /not UTF-8/],
    ['codex', CODEX, 'a = 1\nkey = "secret', /^(?!.*secret).*line 2/s],
    ['codex', CODEX, 'mcp_servers = 1', /not a table/],
  ]) {
    const station = await Workstation.make(t);
    station.write(path, content);
    const before = station.snapshot();
    const { status, stderr } = await station.run(station.setupArgs(program, 'builder'));
    assert.equal(status, 1);
    assert.ok(stderr.includes(`${join(station.root, path)} is left alone`), stderr);
    assert.match(stderr, cause);
    assert.deepEqual([station.snapshot(), await station.isUp()], [before, false]);
  }
});

test('a link stays a link, permissions stay, and a read-only file is left alone', async (t) => {
  const station = await Workstation.make(t);
  const [target, link] = [join(station.root, 'dotfiles/codex.toml'), join(station.root, CODEX)];
  station.write('dotfiles/codex.toml', 'mcp_servers = { other = { command = "x" } }\n', { mode: 0o444 });
  station.folder('home/.codex');
  symlinkSync(target, link);
  assert.match((await station.run(station.setupArgs('codex', 'reviewer'))).stderr, /read-only/);
  chmodSync(target, 0o640);
  await station.setup('codex', 'reviewer');
  assert.match(station.read('dotfiles/codex.toml'), /^mcp_servers = \{ other = .*sortroom = \{ command/);
  assert.deepEqual([lstatSync(link).isSymbolicLink(), statSync(target).mode & 0o777], [true, 0o640]);
});

test('two agents of one kind keep their names, even when set up at once', async (t) => {
  const station = await Workstation.make(t);
  const folders = {
    builder: station.project,
    nested: station.folder('project/.trees/b'),
    other: station.folder('project 2'),
  };
  const before = station.snapshot();
  await Promise.all(Object.entries(folders).map(([name, cwd]) => station.setup('claude', name, { cwd })));
  for (const [name, cwd] of [...Object.entries(folders), ['builder', station.folder('project/.trees')]]) {
    const tools = await station.tools(cwd);
    await tools.use('send', { to: 'human', summary: 'Here.' });
    await tools.close();
    const { messages } = await station.office('human').messagesRead({ order: 'newest', limit: 1 });
    assert.equal(messages[0].from, name);
    assert.match(await station.session('claude', { cwd }).hook('SessionStart'), new RegExp(`the agent \`${name}\``));
  }

  const elsewhere = station.home;
  const tools = await station.tools(elsewhere);
  assert.deepEqual((await tools.listTools()).tools, []);
  await tools.close();
  assert.equal(await station.session('claude', { cwd: elsewhere }).hook('SessionStart'), '');

  for (const cwd of Object.values(folders)) {
    assert.match(station.read('home/.claude.json'), /sortroom/);
    await station.must(['setup', 'claude', '--remove'], { cwd });
  }
  assert.deepEqual(station.snapshot(), before);
});

test('a command that has moved, or has an odd path, replaces the old one and works', async (t) => {
  const station = await Workstation.make(t);
  await station.setup('claude', 'builder');
  const moved = join(station.folder(`it's "$(new)" \\`), 'sortroom');
  cpSync(JSON.parse(station.read('home/.claude.json')).mcpServers.sortroom.command, moved);
  assert.equal((await station.start(moved, station.setupArgs('claude', 'builder')).ended).status, 0);
  assert.equal(JSON.parse(station.read(CLAUDE)).hooks.Stop.length, 1);
  assert.match(await station.session('claude').hook('SessionStart'), /builder/);
  rmSync(moved);
  assert.match((await station.run(['doctor'])).stdout, /PROBLEM.*which is gone/);
});

test('a name that cannot be used is refused', async (t) => {
  const station = await Workstation.make(t);
  for (const name of ['', 'a b', '../x', 'Human', 'system']) {
    assert.match((await station.run(station.setupArgs('claude', name))).stderr, /cannot be a name|is reserved/);
  }
  assert.match((await station.run(['setup', 'claude'])).stderr, /--as NAME/);
  assert.equal(await station.isUp(), false);
});
