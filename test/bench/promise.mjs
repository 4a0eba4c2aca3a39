// The promise, in simulations of a scripted model through the real shim and engine. docs/promise.md gives the method.
import { SYSTEM } from '../../dist/runtime/shim/system.js';
import { runsAfterHarmlessEdit, runsBesideNoise, wrongWritesAfterEdit } from '../simulation/waits.mjs';
import { GULLIBLE, simulate, WORLDS } from '../simulation/worlds.mjs';

/** How often each world is lived through, for reads and again for writes. More seeds give a finer figure. */
const SEEDS = Number(process.env.WELLWORN_BENCH_SEEDS ?? 10);
/** A part of the name of the only worlds to simulate. */
const ONLY = process.env.WELLWORN_BENCH_WORLD ?? '';
const CLEAN_SEEDS = 1;
const WAIT_SEEDS = 4;

async function forSeeds(count, measure) {
  const results = [];
  for (let seed = 1; seed <= count; seed += 1) results.push(await measure(seed));
  return results;
}

function report(what, figure, limit, holds) {
  console.log(`${what.padEnd(66)}${figure.padStart(11)}${limit.padStart(11)}         ${holds ? 'holds' : 'MISSES'}`);
}

export async function worlds() {
  for (const [name, world] of Object.entries(WORLDS)) {
    if (!name.includes(ONLY)) continue;
    if (world.breaksAssumption) console.log(`The promise does not cover this world: ${name}.`);
    for (const kind of ['read', 'write']) {
      const allowed = Math.round(100 * (1 - SYSTEM.settings.confidenceLevel[kind]));
      const lives = await forSeeds(SEEDS, (seed) => simulate(world, { kind, seed }));
      const fooled = lives.filter((life) => life.fooled).length;
      const holds = 100 * fooled <= allowed * SEEDS;
      report(`${name}: false promotions of ${kind}s`, `${fooled} of ${SEEDS}`, `${allowed}%`, holds);

      const cleanLives = await forSeeds(CLEAN_SEEDS, (seed) => simulate(world, { kind, seed, clean: true }));
      const promoted = cleanLives.filter((life) => life.promoted).length;
      report('  promotions with a clean model', `${promoted} of ${CLEAN_SEEDS}`, 'all', promoted === CLEAN_SEEDS);
    }
    const untested = { ...world, settings: { ...world.settings, ...GULLIBLE } };
    const { fooled } = await simulate(untested, { kind: 'write', seed: 1 });
    report('  false promotions without the test', `${Number(fooled)} of 1`, 'all', fooled);
  }
}

export async function waits() {
  const measures = [
    ['runs before a clean read is served beside a noisy one', 80, runsBesideNoise],
    ['runs until 4/5 of the savings are back after an edit', 100, runsAfterHarmlessEdit],
    ['wrong writes after an edit that shows at once', 12, (seed) => wrongWritesAfterEdit(seed, { hidden: false })],
    ['wrong writes after an edit that shows later', 12, (seed) => wrongWritesAfterEdit(seed, { hidden: true })],
  ];
  for (const [what, most, measure] of measures) {
    const figures = await forSeeds(WAIT_SEEDS, measure);
    const range = `${Math.min(...figures)} to ${Math.max(...figures)}`;
    report(what, range, String(most), Math.max(...figures) <= most);
  }
}
