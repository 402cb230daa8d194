// The real coding agents, each with a made-up key and a scripted model of its own, in a new and empty home folder.

import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Model } from './model.mjs';

assert.deepEqual(
  Object.keys(networkInterfaces()),
  ['lo'],
  'Run these with `./dev test agents`, which cuts the network.',
);

const KEY = 'sk-made-up-key-for-a-scripted-model';
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const platform = `${process.platform}-${process.arch}`;
// Install scripts are not run, so two of the programs are taken straight from their platforms' packages.
const PATH = [
  here('../../build/bin'),
  here(`node_modules/@anthropic-ai/claude-code-${platform}`),
  here(`node_modules/opencode-${platform}/bin`),
  here('node_modules/.bin'),
  dirname(process.execPath),
  '/usr/bin:/bin',
].join(':');

/** What each program needs to run offline, as if its user had signed in and trusted the folder. */
const PROGRAMS = {
  claude: {
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
    files: (_, folders) => ({
      '.claude.json': {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)] },
        projects: Object.fromEntries(folders.map((folder) => [folder, { hasTrustDialogAccepted: true }])),
      },
    }),
    once: ['-p'],
    ready: (window) => window.shows(/^❯/m),
  },
  codex: {
    env: () => ({ MADE_UP_KEY: KEY }),
    files: (url, folders) => ({
      '.codex/config.toml': `# Mine.\nmodel_provider = "x"\n\n[model_providers.x]\nname = "x"\nbase_url = "${url}/v1"
env_key = "MADE_UP_KEY"\nwire_api = "responses"
${folders.map((folder) => `\n[projects."${folder}"]\ntrust_level = "trusted"\n`).join('')}`,
    }),
    once: ['exec'],
    async ready(window, machine) {
      if (!machine.read(join(machine.home, '.codex/config.toml')).includes('trusted_hash')) {
        await window.shows(/Trust all/);
        // It drops keys that come just after the question.
        await window.until(async () => {
          const screen = await window.screen();
          if (!screen.includes('Trust all')) return true;
          await window.press(screen.includes('› 2. Trust all') ? 'Enter' : 'Down');
          await sleep(500);
        });
      }
      await window.shows(/ default · /);
    },
  },
  gemini: {
    env: (url) => ({ GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
    files: () => ({ '.gemini/settings.json': { security: { auth: { selectedType: 'gemini-api-key' } } } }),
    once: ['-m', 'gemini-2.5-pro', '-p'],
  },
  opencode: {
    env: () => ({
      ANTHROPIC_API_KEY: KEY,
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    }),
    files: (url) => ({
      '.config/opencode/opencode.json': { provider: { anthropic: { options: { baseURL: `${url}/v1` } } } },
    }),
    once: ['run'],
    ready: (window) => window.shows(/Ask anything/),
  },
};

export class Machine {
  constructor(t) {
    // Codex will not have its home in the temporary folder.
    this.root = mkdtempSync('/var/tmp/sortroom-');
    this.home = join(this.root, 'home');
    mkdirSync(this.home);
    this.env = { PATH, HOME: this.home, TERM: 'xterm-256color', LANG: 'C.UTF-8', SHELL: '/bin/sh' };
    this.project = this.repository('project');
    t.after(async () => {
      await this.tmux('kill-server').catch(() => {});
      await this.sortroom('stop');
      process.on('exit', () => rmSync(this.root, { recursive: true, force: true, maxRetries: 5 }));
    });
  }

  repository(name) {
    const folder = join(this.root, name);
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=x', '-c', 'user.email=x@x', ...args], { env: this.env });
    git('init', '-q', folder);
    git('-C', folder, 'commit', '-q', '--allow-empty', '-m', 'Start');
    return folder;
  }

  /** Gives standard output. `env` is all of the program's environment, as under `env -i`. */
  async run(command, args, { cwd = this.project, env } = {}) {
    const running = promisify(execFile)(command, args, {
      cwd,
      env: { ...this.env, PWD: cwd, ...env },
      timeout: 120_000,
    });
    running.child.stdin.end();
    return (await running).stdout;
  }

  sortroom(...args) {
    return this.run('sortroom', args);
  }

  tmux(...args) {
    return this.run('tmux', ['-S', join(this.root, 'tmux'), ...args]);
  }

  read(path) {
    return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
  }

  write(path, content) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  }

  async install(name, folders = [this.project]) {
    const model = await Model.start();
    for (const [path, content] of Object.entries(PROGRAMS[name].files(model.url, folders))) {
      this.write(join(this.home, path), content);
    }
    return new Program(this, name, model);
  }
}

class Program {
  static windows = 0;

  constructor(machine, name, model) {
    Object.assign(this, { machine, name, model, env: PROGRAMS[name].env(model.url) });
  }

  /** A one-shot run, such as `claude -p`. */
  once(prompt, { flags = [], cwd } = {}) {
    return this.machine.run(this.name, [...PROGRAMS[this.name].once, ...flags, prompt], { cwd, env: this.env });
  }

  /** Starts it in a terminal. */
  async open({ flags = [], cwd = this.machine.project } = {}) {
    const { machine } = this;
    const id = `window${Program.windows++}`;
    const env = Object.entries({ ...machine.env, ...this.env }).map((pair) => pair.join('='));
    await machine.tmux(
      'new',
      '-d',
      '-s',
      id,
      '-x',
      '160',
      '-y',
      '60',
      '-c',
      cwd,
      'env',
      '-i',
      ...env,
      this.name,
      ...flags,
    );
    const press = (...keys) => machine.tmux('send-keys', '-t', id, ...keys);
    const screen = () => machine.tmux('capture-pane', '-p', '-t', id).catch(() => 'The window has closed.');
    const until = async (check) => {
      for (const end = Date.now() + 60_000; Date.now() < end; await sleep(100)) if (await check()) return;
      assert.fail(`This never came true: ${check}\n${await screen()}\n${this.model.conversation.slice(-3000)}`);
    };
    const { model } = this;
    const window = {
      press,
      screen,
      until,
      shows: (pattern) => until(async () => pattern.test(await screen())),
      /** The script has run out, and the model has been left in peace for a while. */
      idle: () => until(() => model.script.length === 0 && Date.now() - (model.requests.at(-1)?.at ?? 0) > 2000),
      close: () => machine.tmux('kill-session', '-t', id),
      async type(text) {
        await press('-l', text);
        await until(async () => (await screen()).includes(text));
        // Enter that comes with the text is taken for part of a paste.
        await sleep(500);
        await press('Enter');
      },
    };
    await PROGRAMS[this.name].ready(window, machine);
    return window;
  }
}
