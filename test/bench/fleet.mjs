// A fleet on a PostgreSQL server of its own: how fast steps go in, and how fast news goes round.
import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { createShim } from 'wellworn';
import { ask } from '../../dist/runtime/shim/link.js';
import { newDatabase, startPostgres } from '../fleet/postgres.mjs';
import { show, startHome, startModel, timed } from './kit.mjs';
import { shelfStep } from './steps.mjs';

const SHADOW = { 'x-wellworn-mode': 'shadow' };
const WITHIN_MS = 2000;

async function query(database, text) {
  const client = new pg.Client(database);
  await client.connect();
  return Number(Object.values((await client.query(text).finally(() => client.end())).rows[0])[0]);
}

/** Spool files as real shims write them, so many steps to each shim. */
async function spoolOf(model, shims, steps) {
  const home = mkdtempSync(join(tmpdir(), 'wellworn-bench-'));
  for (let index = 0; index < shims; index += 1) {
    const shim = createShim({ home, autostart: false, scope: 's' });
    for (let step = 0; step < steps; step += 1) await model.ask(shim.fetch, ...shelfStep());
    await shim.close();
  }
  const files = readdirSync(join(home, 'spool')).map((name) => [name, readFileSync(join(home, 'spool', name))]);
  rmSync(home, { recursive: true });
  return files;
}

/** Steps a second. The daemons split the files between them, and get them all at once or each when the last is stored. */
async function ingestRate({ files, steps, singly }, daemons, database) {
  // Under an invalid config a daemon takes in its spool, and compiles nothing.
  const hosts = Array.from({ length: daemons }, () => startHome({ onlyIngest: true }, { database }));
  const shares = hosts.map(({ home }, host) => {
    const its = files.filter((_, index) => index % daemons === host);
    for (const [name, bytes] of its) writeFileSync(join(home.root, name), bytes);
    return async () => {
      for (const [index, [name]] of its.entries()) {
        // Dated so that the daemon deletes it when it is read, and a spool holds one file, as a real one would.
        if (singly) utimesSync(join(home.root, name), 0, 0);
        renameSync(join(home.root, name), join(home.spool, singly ? name.replace(/^\d+/, '0') : name));
        if (singly || index === its.length - 1) await ask(home, { op: 'ingest' }, 600_000);
      }
    };
  });
  const ms = await timed(() => Promise.all(shares.map((feed) => feed())));
  if (hosts[0].cli('stats').steps !== steps) throw new Error('steps are missing from the store');
  for (const host of hosts) await host.stop();
  return (steps / ms) * 1000;
}

async function ingest(server, model) {
  for (const [what, shims, each] of [
    ['a backlog', 8, 2500],
    ['one step at a time', 1000, 1],
  ]) {
    const [files, steps, database] = [await spoolOf(model, shims, each), shims * each, newDatabase(server)];
    const load = { files, steps, singly: each === 1 };
    const sqlite = await ingestRate(load, 1, undefined);
    const one = await ingestRate(load, 1, database);
    const two = await ingestRate(load, 2, newDatabase(server));
    show(`Steps stored, ${what}: one daemon, against SQLite`, one, sqlite, '/s');
    show(`Steps stored, ${what}: two daemons, against one`, two, one, '/s');
    if (each === 1) continue;
    const size = "select sum(pg_total_relation_size(relid)) from pg_stat_user_tables where schemaname = 'wellworn'";
    const spooled = files.reduce((sum, [, bytes]) => sum + bytes.length, 0);
    show(
      'A step in PostgreSQL with its indexes, against the spool',
      (await query(database, size)) / steps,
      spooled / steps,
      'B',
    );
  }
}

/** From the moment that `act` has ended until the last of the other hosts' shims answers so. */
async function spread(what, model, [first, ...others], act, reason) {
  await act(first);
  const reached = async ({ shim }) => {
    for (; ; await sleep(20)) {
      const response = await model.send(shim.fetch, ...shelfStep(), SHADOW);
      await response.json();
      if (response.headers.get('x-wellworn-reason') === reason) return;
    }
  };
  show(
    `${what} reaches three other hosts, against the limit`,
    await timed(() => Promise.all(others.map(reached))),
    WITHIN_MS,
    'ms',
    1,
  );
}

async function news(server, model) {
  const database = newDatabase(server);
  const hosts = Array.from({ length: 4 }, () => startHome({}, { database }));
  const teach =
    (count, change = (step) => step) =>
    async ({ shim }) => {
      for (let run = 0; run < count; run += 1) await model.ask(shim.fetch, ...change(shelfStep()), SHADOW);
      await shim.sync();
    };
  await spread('A promotion', model, hosts, teach(300), 'shadow-mode');
  await spread('A panic', model, hosts, ({ cli }) => cli('panic'), 'panic');
  await spread('A resume', model, hosts, ({ cli }) => cli('resume'), 'shadow-mode');
  await spread(
    'A demotion',
    model,
    hosts,
    teach(4, ([body]) => [body, 'get_van V-1']),
    'demoted',
  );

  const transactions = () =>
    query(database, 'select xact_commit from pg_stat_database where datname = current_database()');
  const usage = async () => [await transactions(), hosts[1].cli('daemon', 'status').cpuMs];
  await sleep(15_000);
  const before = await usage();
  await sleep(60_000);
  const after = await usage();
  show("An idle host's daemon: CPU time in a minute", after[1] - before[1], 60_000, 'ms', 0.01);
  const connections = await query(
    database,
    "select count(*) from pg_stat_activity where datname = current_database() and application_name = 'wellworn'",
  );
  console.log(
    `An idle host makes ${((after[0] - before[0]) / 60 / 4).toFixed(1)} transactions a second, and holds ${connections / 4} connections.`,
  );
  for (const host of hosts) await host.stop();
}

export async function fleet() {
  const [server, model] = [await startPostgres(), await startModel()];
  try {
    await ingest(server.url, model);
    await news(server.url, model);
  } finally {
    model.stop();
    server.remove();
  }
}
