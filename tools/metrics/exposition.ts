// Writes metrics in Prometheus's text format.

export type Sample = [labels: Record<string, string>, value: number];

export interface Metric {
  /** Without the prefix. A counter's name ends in `_total`, and all others are gauges. */
  name: string;
  help: string;
  samples: Sample[];
}

const PREFIX = 'wellworn_';

/** An agent's name is the user's text. */
const quoted = (value: string): string => `"${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;

function lineOf(name: string, [labels, value]: Sample): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quoted(text)}`);
  return `${name}${pairs.length ? `{${pairs.join(',')}}` : ''} ${value}`;
}

export function exposition(metrics: Metric[]): string {
  const lines = metrics.flatMap(({ name, help, samples }) => [
    `# HELP ${PREFIX}${name} ${help}`,
    `# TYPE ${PREFIX}${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}`,
    ...samples.map((sample) => lineOf(PREFIX + name, sample)),
  ]);
  return `${lines.join('\n')}\n`;
}

/** A metric with one value and no label. */
export const single = (name: string, help: string, value: number | boolean): Metric => ({
  name,
  help,
  samples: [[{}, Number(value)]],
});
