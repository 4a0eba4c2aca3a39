import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { LOOKUP, request, SNAPSHOT, user, world } from './kit.js';

const require = createRequire(import.meta.url);
const { context, metrics, trace } = require('@opentelemetry/api');
const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
const { MeterProvider, MetricReader } = require('@opentelemetry/sdk-metrics');
const { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } = require('@opentelemetry/sdk-trace-base');

const exporter = new InMemorySpanExporter();
const reader = new (class extends MetricReader {})();
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));

test("each step is a span under the host's, and is counted by outcome and reason", async () => {
  const { ask, provider } = await world({ hot: LOOKUP });
  const parent = trace.getTracer('host').startSpan('ticket');
  const served = await context.with(trace.setSpan(context.active(), parent), async () => {
    const first = await ask();
    await ask(request([user('A secret question')]));
    provider.respond = (response) => response.writeHead(429).end('{}');
    await expect(ask(request([user('Another')]))).rejects.toThrow('429');
    return first;
  });

  const spans = exporter.getFinishedSpans();
  expect(spans.map(({ name, parentSpanContext }) => [name, parentSpanContext.spanId])).toEqual(
    Array(3).fill(['chat gpt-test', parent.spanContext().spanId]),
  );
  expect(spans.map(({ attributes }) => attributes)).toMatchObject([
    { 'wellworn.outcome': 'served', 'gen_ai.response.id': served.data.id, 'gen_ai.usage.input_tokens': 0 },
    {
      'wellworn.reason': 'unbound',
      'gen_ai.response.model': SNAPSHOT,
      'gen_ai.usage.input_tokens': 90,
      'gen_ai.usage.cache_read.input_tokens': 64,
    },
    { 'gen_ai.operation.name': 'chat', 'error.type': '429' },
  ]);
  expect(JSON.stringify(spans.map(({ attributes }) => attributes))).not.toContain('secret');
  const { dataPoints } = (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics[0];
  expect(dataPoints).toMatchObject([
    { value: 1, attributes: { 'wellworn.outcome': 'served', 'wellworn.reason': 'promoted' } },
    { value: 2, attributes: { 'wellworn.outcome': 'live', 'wellworn.reason': 'unbound' } },
  ]);
});

test("Gemini's operation has its own name", async () => {
  const { shim, url } = await world();
  const body = JSON.stringify({ contents: [{ parts: [{ text: 'Hi' }] }] });
  await (await shim.fetch(new URL('/v1/models/gemini-3:generateContent', url), { method: 'POST', body })).text();
  expect(exporter.getFinishedSpans().at(-1).name).toBe('generate_content gemini-3');
});
