// What importing the shim costs, and how the home grows with a long run.
import { execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { bodyOf, exchange, median, newId, prose, show, startHome, startModel, user } from './kit.mjs';

function importing(name) {
  const script = `
    const [start, before] = [performance.now(), process.memoryUsage.rss()];
    await import('${name}');
    const [ms, bytes] = [performance.now() - start, process.memoryUsage.rss() - before];
    const native = process.report.getReport().sharedObjects.filter((file) => file.endsWith('.node')).length;
    console.log(JSON.stringify({ ms, megabytes: bytes / 1e6, native }));`;
  return JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', script]));
}

export function imports() {
  const runs = Array.from({ length: 15 }, () => [importing('wellworn'), importing('openai')]);
  const both = (key) => [0, 1].map((side) => median(runs.map((run) => run[side][key])));
  if (both('native')[0]) throw new Error('the shim loads a native module');
  show('Importing the shim, against `openai`: time', ...both('ms'), 'ms', 1);
  show('The same: memory', ...both('megabytes'), 'MB', 1);
}

async function sizesAfter(model, steps) {
  const { home, shim, cli, stop } = startHome({}, { daemon: false });
  const messages = [user('Check every van.')];
  for (let step = 0; step < steps; step += 1) {
    const id = newId();
    await model.ask(shim.fetch, bodyOf(messages), `get_van ${id}`);
    messages.push(...exchange('get_van', id, { log: prose(15_000) }));
  }
  await shim.close();
  const spool = readdirSync(home.spool).reduce((sum, name) => sum + statSync(join(home.spool, name)).size, 0);
  cli('daemon', 'start');
  if (cli('stats').steps !== steps) throw new Error('steps are missing from the store');
  cli('daemon', 'stop');
  const sizes = {
    spool: spool / 1e6,
    store: statSync(home.store).size / 1e6,
    conversation: bodyOf(messages).length / 1e6,
  };
  await stop();
  return sizes;
}

export async function growth() {
  const model = await startModel();
  const [half, whole] = [await sizesAfter(model, 100), await sizesAfter(model, 200)];
  for (const part of ['spool', 'store']) {
    show(`The ${part} after a run of 200 steps, against its conversation`, whole[part], whole.conversation, 'MB');
    show('The same, against a run of 100 steps', whole[part], half[part], 'MB', 2.2);
  }
  model.stop();
}
