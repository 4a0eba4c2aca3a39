// Nothing that a release offered has gone from this checkout. Additions pass.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { play, runsOf } from './agents.mjs';
import { filesIn, inPairs, Project, readJson, write } from './product.mjs';
import { CHECKOUT, missing, PATIENT, RELEASES } from './releases.js';
import { helpOf, membersOf, reasonsOf, responseHeadersOf, shapesOf, specifierOf, valuesOf } from './surface.mjs';
import { WIRES } from './wires.mjs';

type Lists = Record<string, string[]>;

const missingIn = (had: Lists, has: Lists): string[] =>
  Object.entries(had).flatMap(([key, items]) => missing(items, has[key]).map((item) => `${key}  ${item}`));

describe.each(RELEASES)('this checkout keeps from $version', PATIENT, ({ fixture, contents, surface }) => {
  let project: Project;
  beforeAll(() => {
    project = new Project(CHECKOUT);
  });
  afterAll(() => project.close());

  test('every export of every entry point', async () => {
    expect(missingIn(surface.values, await valuesOf(project, Object.keys(surface.values)))).toEqual([]);
  });

  test('every declared name, and the members of the main types', async () => {
    const lines = Object.entries(surface.declared as Lists).flatMap(([entry, names], index) => [
      `import type { ${names.map((name) => `${name} as ${name}${index}`)} } from '${specifierOf(entry)}';`,
      ...Object.entries((surface.members[entry] ?? {}) as Lists).map(
        ([type, members]) => `(${JSON.stringify(members)}) satisfies (keyof ${type.replace(/^\w+/, `$&${index}`)})[];`,
      ),
    ]);
    write(project.path('types', 'names.ts'), lines.join('\n'));
    await project.tsc(project.path('types', 'names.ts'));
  });

  test('every member of a shim', async () => {
    const shim = await project.shim({ home: project.path('no-home'), mode: 'off' });
    expect(missing(surface.shim, membersOf(shim))).toEqual([]);
  });

  test('every command, flag and choice', async () => {
    const found = await inPairs(Object.keys(surface.commands), async (command: string) => {
      const { exists, flags } = await helpOf(project, command);
      return [command, exists ? flags : []];
    });
    expect(missingIn(surface.commands, Object.fromEntries(found))).toEqual([]);
  });

  test('every reason', async () => {
    // The list comes from a message, whose wording may change. So a reason that it lacks is asked for by name.
    const { json } = project.at(project.unpack(fixture('home')));
    for (const reason of missing(surface.reasons, await reasonsOf(project))) await json('log', '--reason', reason);
  });

  test('every response header', async () => {
    const found = await responseHeadersOf(project, project.unpack(fixture('export')));
    expect(missingIn(surface.responseHeaders, found)).toEqual([]);
  });

  test('every request header, which takes effect and is not sent on', async () => {
    const given = { run: 'named-by-header', agent: 'retired', scope: 'tenant-b', mode: 'auto' };
    const headers = Object.fromEntries(Object.entries(given).map(([name, value]) => [`x-wellworn-${name}`, value]));
    expect(missing(surface.requestHeaders, Object.keys(headers))).toEqual([]);
    const home = project.unpack(fixture('export'));
    const shim = await project.shim({ home, mode: 'off' });
    const [{ reason, forwarded }] = await play(shim, runsOf('scales', 'headers', 1)[0], { headers });
    await shim.close();
    // Only that agent in that scope has a disabled chain, and in the shim's own mode the reason would be `off`.
    expect(reason).toBe('disabled');
    expect(filesIn(home).some((name) => readFileSync(join(home, name)).includes(given.run))).toBe(true);
    expect([...forwarded.keys()].filter((name) => name in headers)).toEqual([]);
  });

  test('the variables that wellworn/register reads', async () => {
    const { url, headers, body } = WIRES.chat.request(runsOf('retired', 'register', 1)[0], []);
    const init = { method: 'POST', headers, body: JSON.stringify(body) };
    // The shim sends live steps to the `fetch` that it finds, so none can reach the network.
    const script = `
      globalThis.fetch = async () => Response.json({});
      await import('wellworn/register');
      console.log((await fetch(${JSON.stringify(url)}, ${JSON.stringify(init)})).headers.get('x-wellworn-reason'));`;
    const reason = await project.node(['--input-type=module', '-e', script], {
      WELLWORN_HOME: project.unpack(fixture('export')),
      WELLWORN_AGENT: 'retired',
      WELLWORN_SCOPE: 'tenant-b',
      WELLWORN_MODE: 'frozen',
    });
    // Only that agent in that scope has a disabled chain.
    expect(reason.trim()).toBe('disabled');
  });

  test('every config key', async () => {
    const home = project.unpack(fixture('export'));
    const reasonUnder = async (config: object): Promise<string> => {
      write(join(home, 'config.json'), JSON.stringify(config));
      const [{ reason }] = await play(await project.shim({ home, mode: 'frozen' }), runsOf('shop', 'config', 1)[0]);
      return reason;
    };
    expect(await reasonUnder(readJson(fixture('config.json')))).toBe('promoted');

    // A key that was merely tolerated would pass that too. One that is still read refuses a value of the wrong type.
    const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warnings.mockRestore());
    const ignored: string[] = [];
    for (const key of surface.configKeys) {
      const [config, path] = [readJson(fixture('config.json')), key.split('.')];
      path.slice(0, -1).reduce((inner, name) => inner[name], config)[path.at(-1)] = [[]];
      if ((await reasonUnder(config)) !== 'bad-config') ignored.push(key);
    }
    expect(ignored).toEqual([]);
  });

  test('every key of the JSON that commands print, with its type', async () => {
    const gone = missingIn(surface.json, await shapesOf(project, fixture('.'), contents.chains));
    // A value where there was none is an addition.
    expect(gone.filter((shape) => !shape.endsWith(': null'))).toEqual([]);
  });
});
