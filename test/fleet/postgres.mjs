// A real PostgreSQL server for tests, on the loopback interface, with its data in a temporary folder.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

const DEBIAN = '/usr/lib/postgresql';
const NOBODY = 65534;

function program(name) {
  const packaged = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  const folder = [...(process.env.PATH ?? '').split(delimiter), ...packaged].find((path) =>
    existsSync(join(path, name)),
  );
  if (!folder) throw new Error('These tests need PostgreSQL. Install it, and put its programs on the PATH.');
  return join(folder, name);
}

export async function startPostgres() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const folder = mkdtempSync(join(tmpdir(), 'wellworn-postgres-'));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, NOBODY, NOBODY);
  // A run of the tests has a private temporary folder, which that user must be able to pass through.
  if (user && process.env.WELLWORN_TEST_RUN) chmodSync(process.env.WELLWORN_TEST_RUN, 0o711);
  const run = (name, ...args) =>
    void execFileSync(program(name), ['-D', join(folder, 'data'), ...args], { ...user, cwd: folder, stdio: 'pipe' });
  const options = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`;
  const start = () => run('pg_ctl', '-l', join(folder, 'log'), '-o', options, '-w', 'start');
  /** As in a crash. */
  const stop = () => run('pg_ctl', '-m', 'immediate', '-w', 'stop');
  run('initdb', '-U', 'tester', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync');
  start();
  return {
    url: `postgres://tester@127.0.0.1:${port}`,
    start,
    stop,
    remove() {
      if (existsSync(join(folder, 'data', 'postmaster.pid'))) stop();
      rmSync(folder, { recursive: true });
    },
  };
}

/** The URL of an empty database. Nothing, except under `npm run test:fleet`: the test then runs on SQLite. */
export function newDatabase(server = process.env.WELLWORN_TEST_POSTGRES, ...flags) {
  if (!server) return undefined;
  const name = `test_${randomBytes(6).toString('hex')}`;
  execFileSync(program('createdb'), [`--maintenance-db=${server}/postgres`, ...flags, name]);
  return `${server}/${name}`;
}

/** The URL of a new database that holds all that this one does. Nothing may be connected to it. */
export function copyDatabase(url) {
  const split = url.lastIndexOf('/');
  return newDatabase(url.slice(0, split), `--template=${url.slice(split + 1)}`);
}

export const onPostgres = Boolean(process.env.WELLWORN_TEST_POSTGRES);

/** Vitest calls this before all tests, and its result after them. */
export async function setup() {
  const server = await startPostgres();
  process.env.WELLWORN_TEST_POSTGRES = server.url;
  return server.remove;
}
