// A span and a count for each step, if the host has set up OpenTelemetry. Neither holds any text of a conversation.
import { createRequire } from 'node:module';
import type * as Api from '@opentelemetry/api';
import { memoize } from '../core/memo.js';
import type { Answer } from '../core/messages/request.js';
import type { OpenStep } from './recorder.js';

export interface Watched {
  /** Runs `work` with the step's span as the active one. */
  within<T>(work: () => T): T;
  end(answer: Answer, failure?: string): void;
}

/** Where the API keeps what a host has registered. Until that is there, the package is not loaded. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

const PROVIDERS: [host: RegExp, name: string][] = [
  [/\.azure\.com$/, 'azure.ai.openai'],
  [/\.openai\.com$/, 'openai'],
  [/\.anthropic\.com$/, 'anthropic'],
  [/^generativelanguage\.googleapis\.com$/, 'gcp.gemini'],
  [/aiplatform\.googleapis\.com$/, 'gcp.vertex_ai'],
  [/\.deepseek\.com$/, 'deepseek'],
  [/\.mistral\.ai$/, 'mistral_ai'],
  [/\.groq\.com$/, 'groq'],
  [/^bedrock[\w.-]*\.(amazonaws\.com|api\.aws)$/, 'aws.bedrock'],
  [/\.x\.ai$/, 'x_ai'],
  [/\.perplexity\.ai$/, 'perplexity'],
];

const UNWATCHED: Watched = { within: (work) => work(), end() {} };

let api: typeof Api | undefined;

const counterOf = memoize((provider: Api.MeterProvider) =>
  provider.getMeter('wellworn').createCounter('wellworn.steps', { unit: '{step}', description: 'Model calls' }),
);

/** Throws if the API is registered but cannot be loaded from here. */
export function watchStep(step: OpenStep, host: string, protocol: string): Watched {
  if (!(REGISTRY in globalThis)) return UNWATCHED;
  api ??= createRequire(import.meta.url)('@opentelemetry/api') as typeof Api;
  const { context, metrics, trace, SpanKind, SpanStatusCode } = api;
  const operation = protocol === 'gemini' ? 'generate_content' : 'chat';
  const span = trace.getTracer('wellworn').startSpan(operation, {
    kind: SpanKind.CLIENT,
    attributes: {
      'gen_ai.operation.name': operation,
      'gen_ai.provider.name': PROVIDERS.find(([pattern]) => pattern.test(host))?.[1] ?? host,
      'server.address': host,
    },
  });
  return {
    within: (work) => context.with(trace.setSpan(context.active(), span), work),
    end({ id, snapshot, usage }, failure) {
      const { outcome, reason = 'promoted', deopt, chain, version } = step.decision;
      const model = step.trace?.request.model;
      const agent = step.caller.agent ?? version?.agent;
      const counted = {
        'wellworn.outcome': outcome,
        'wellworn.reason': reason,
        'wellworn.deopt': deopt,
        ...(agent && { 'gen_ai.agent.name': agent }),
      };
      if (model) span.updateName(`${operation} ${model}`);
      if (failure) span.setStatus({ code: SpanStatusCode.ERROR });
      span.setAttributes({
        ...counted,
        'gen_ai.conversation.id': step.caller.run,
        'gen_ai.request.model': model,
        'gen_ai.response.model': snapshot,
        'gen_ai.response.id': id,
        'gen_ai.usage.input_tokens': outcome === 'served' ? 0 : usage?.input,
        'gen_ai.usage.output_tokens': outcome === 'served' ? 0 : usage?.output,
        'gen_ai.usage.cache_read.input_tokens': usage?.cached,
        'gen_ai.usage.cache_creation.input_tokens': usage?.written,
        'wellworn.step.id': step.id,
        'wellworn.chain.id': chain?.id,
        'error.type': failure,
      });
      span.end();
      // Before version 1.3 the API has no metrics.
      if (metrics) counterOf(metrics.getMeterProvider()).add(1, counted);
    },
  };
}
