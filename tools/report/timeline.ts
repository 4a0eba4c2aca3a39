// The served share over time, as a chart.

import type { Store } from '../../daemon/store/tables.js';
import { DAY, finestAt, HOUR, MINUTE, type Selection, talliesIn } from '../../daemon/store/tallies.js';
import type { EventEntry } from '../ledger/entries.js';
import { count, duration, figure, moment, percent } from '../wording.js';
import { type Html, html } from './html.js';

export interface Timeline {
  from: number;
  /** The length of time that one bar stands for. */
  width: number;
  bars: { steps: number; served: number; audited: number; deopt: number }[];
}

interface Counted {
  start: number;
  outcome: string;
  deopt: number;
  steps: number;
}

const MOST_BARS = 60;
/** So few steps are read one by one, which shows even a short burst in detail. */
const FEW_STEPS = 20_000;

function timelineOf(rows: Counted[], unit: number): Timeline {
  const starts = rows.map(({ start }) => start).sort((a, b) => a - b);
  const [from = 0, last = 0] = [starts[0], starts.at(-1)];
  const width = unit * Math.ceil((last - from + unit) / unit / Math.min(MOST_BARS, Math.ceil(rows.length / 3) || 1));
  const bars = Array.from({ length: Math.floor((last - from) / width) + 1 }, () => ({
    steps: 0,
    served: 0,
    audited: 0,
    deopt: 0,
  }));
  for (const { start, outcome, deopt, steps } of rows) {
    const bar = bars[Math.floor((start - from) / width)] as Timeline['bars'][number];
    bar.steps += steps;
    if (deopt) bar.deopt += steps;
    if (outcome === 'served' || outcome === 'audited') bar[outcome] += steps;
  }
  return { from, width, bars };
}

export async function readTimeline(store: Store, selection: Selection, steps: number): Promise<Timeline> {
  const { from = 0, to = Number.MAX_SAFE_INTEGER, agent, scope } = selection;
  if (steps <= FEW_STEPS) {
    const rows = await store
      .selectFrom('steps')
      .select(({ lit }) => ['at as start', 'outcome', 'deopt', lit(1).as('steps')])
      .where((row) => row.and([row('outcome', '!=', 'imported'), row('at', '>=', from), row('at', '<', to)]))
      .where((row) => row.and({ agent, scope }))
      .execute();
    // The tallies outlive the steps.
    if (rows.length === steps) return timelineOf(rows, 1);
  }
  const by = (span: number): Promise<Counted[]> =>
    talliesIn(store, selection, span)
      .groupBy(['start', 'outcome', 'deopt'])
      .select(({ fn }) => ['start', 'outcome', 'deopt', fn.sum<number>('steps').as('steps')])
      .orderBy('start')
      .execute();
  const days = await by(DAY);
  const [first, last] = [days[0]?.start ?? 0, days.at(-1)?.start ?? 0];
  const span = Math.max(finestAt(first), last - first > 30 * DAY ? DAY : last - first > DAY ? HOUR : MINUTE);
  return timelineOf(span === DAY ? days : await by(span), span);
}

export function drawTimeline({ from, width, bars }: Timeline, drifts: EventEntry[]): Html {
  const each = 100 / bars.length;
  const columns = bars.map((bar, index) => {
    let top = 100;
    const parts = (['served', 'audited', 'deopt'] as const).map((name) => {
      const height = (100 * bar[name]) / (bar.steps || 1);
      top -= height;
      return html`<rect class="${name}" x="${index * each}" width="${each * 0.88}" y="${top}" height="${height}"/>`;
    });
    const served = `${figure(bar.served)} of ${count(bar.steps, 'step')} served (${percent(bar.served / bar.steps)})`;
    const whole = html`<rect class="live" x="${index * each}" width="${each * 0.88}" height="100"/>`;
    return bar.steps > 0 && html`<g><title>${moment(from + index * width)}: ${served}</title>${whole}${parts}</g>`;
  });
  const marks = drifts.map(({ at, kind }) => {
    const left = Math.max(0, Math.min(100, ((at - from) / width) * each));
    return html`<span class="mark" style="left:${left}%" title="${moment(at)}: ${kind}">▼</span>`;
  });
  return html`<div class="chart"><div class="axis"><span>100%</span><span>50%</span><span>0%</span></div>
<div class="plot">${marks}<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="The share of steps that were served, over time">${columns}</svg></div>
<div class="times"><span>${moment(from)}</span><span>a bar is ${duration(width)}</span><span>${moment(from + width * bars.length)}</span></div></div>`;
}
