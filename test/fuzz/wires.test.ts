import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { assistantTurn, callPart, textPart } from '../../runtime/core/messages/message.js';
import { protocolFor } from '../../runtime/protocols/index.js';
import { withoutKeys } from '../../runtime/shim/credentials.js';
import { WIRES } from '../protocols/wires.js';
import { LOOKUP, spooled, warnings, world } from '../runtime/kit.js';
import { mutated, polluted, RUNS } from './kit.js';

const TURN = assistantTurn([textPart('Hm.'), callPart({ id: 'c2', name: 'get_order', args: { id: 'A-1' } })]);

describe.each(Object.entries(WIRES))('%s', (_, { build }) => {
  const { path, headers, body } = build({});
  const wire = {
    url: new URL(`http://127.0.0.1${path}`),
    headers: new Headers(headers),
    body: JSON.parse(JSON.stringify(body)),
  };
  const protocol = protocolFor('POST', wire.url, wire.headers);
  const answerTo = (given) =>
    protocol.serve(
      { ...wire, url: new URL(given.path, wire.url), headers: new Headers(given.headers), body: given.body },
      TURN,
      'id',
      'test',
      0,
    ).body;
  const events = answerTo(build({ stream: true }))
    .split('\n')
    .flatMap((line) => (line.startsWith('data: {') ? [JSON.parse(line.slice(6))] : []));
  const answers = fc.oneof(
    mutated(JSON.parse(answerTo(build({})))).map((value) => ['application/json', JSON.stringify(value)]),
    mutated(events).map((all) => ['text/event-stream', all.map((one) => `data: ${JSON.stringify(one)}\n\n`).join('')]),
  );
  const requests = mutated(
    ...[{}, { result: '{"a": 1}', choice: 'refund', stop: 'x', tokens: 9, counts: true }].map((ask) => build(ask).body),
  );

  test('whatever is asked and answered passes unchanged, and is recorded as a step that the daemon can read', async () => {
    const warned = warnings();
    let [sent, answer]: [unknown, string[]] = [undefined, []];
    const fetch = async (_, init) => {
      sent = init.body;
      return new Response(answer[1], { headers: { 'content-type': answer[0] } });
    };
    const read = protocol.read(wire);
    const { shim, home } = await world({
      hot: { ...LOOKUP, read: { ...read, settings: withoutKeys(read.settings) } },
      options: { scope: 's', fetch },
    });
    let steps = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.oneof(requests, fc.constant(build({ result: 'late' }).body)),
        answers,
        async (request, given) => {
          [answer, steps] = [given, steps + 1];
          const text = JSON.stringify(request);
          const response = await shim.fetch(wire.url, { method: 'POST', headers, body: text });
          const got = await response.text();
          if (response.headers.get('x-wellworn') !== 'served') expect([sent, got]).toEqual([text, given[1]]);
          expect([warned, polluted()]).toEqual([[], false]);
          expect(response.headers.get('x-wellworn-reason')).not.toBe('internal-error');
        },
      ),
      { ...RUNS, numRuns: Math.min(RUNS.numRuns, 20_000), interruptAfterTimeLimit: undefined },
    );
    await shim.close();
    // This throws on a record that the daemon would refuse.
    expect(spooled(home).filter(({ type }) => type === 'step')).toHaveLength(steps);
  });
});
