// A folder of its own for each test, in which the built CLI runs as a process.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { type Home, homeAt, prepareHome, writeAtomically } from '../../../runtime/shim/home.js';
import { newDatabase } from '../../fleet/postgres.mjs';

const MAIN = fileURLToPath(new URL('../../../dist/tools/cli/main.js', import.meta.url));

export interface Ended {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  /** Filled as the process prints. */
  output: Ended;
  ended: Promise<Ended>;
}

export class Sandbox {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'ww-cli-')));
  readonly home: Home = { ...homeAt(join(this.folder, '.wellworn')), database: newDatabase() };
  readonly env: NodeJS.ProcessEnv = {
    ...process.env,
    WELLWORN_HOME: '',
    WELLWORN_DATABASE_URL: this.home.database,
    TMPDIR: this.folder,
  };
  readonly #started: Running[] = [];

  constructor() {
    onTestFinished(async () => {
      for (const { child } of this.#started) child.kill();
      await Promise.all(this.#started.map(({ ended }) => ended));
      if (existsSync(this.home.socket)) await this.run('daemon', 'stop');
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  configure(config: object | string): void {
    prepareHome(this.home);
    writeAtomically(this.home.config, typeof config === 'string' ? config : JSON.stringify(config));
  }

  node(script: string, ...args: string[]): Running {
    const child = spawn(process.execPath, [script, ...args], { cwd: this.folder, env: this.env });
    const output: Ended = { code: null, stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text: string) => {
        output[name] += text;
      });
    }
    const running = { child, output, ended: once(child, 'close').then(([code]) => ({ ...output, code })) };
    this.#started.push(running);
    return running;
  }

  start(...args: string[]): Running {
    return this.node(MAIN, ...args);
  }

  run(...args: string[]): Promise<Ended> {
    return this.start(...args).ended;
  }

  /** What a command that must succeed prints. */
  async text(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.run(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  async json(...args: string[]) {
    return JSON.parse(await this.text(...args, '--json'));
  }
}

/** For `expect.poll`: as long as a test may take, so that a slow machine fails nothing. */
export const PATIENTLY = { timeout: 170_000, interval: 50 };
