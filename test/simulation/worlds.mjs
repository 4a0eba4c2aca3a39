// Worlds that are built to fool the certifier. In each, the scripted model departs from its rules at random, so often that
// serving them all would be wrong 1.2 times as often as the budget allows.
import { SYSTEM } from '../../dist/runtime/shim/system.js';
import { idFor, withAgent } from './agent.mjs';

/** The two requests that a world's agent may get, for reads and for writes. */
export const REQUESTS = {
  read: {
    parcel: { tool: 'get_parcel', words: 'Where is parcel', letter: 'P' },
    van: { tool: 'get_van', words: 'Show me van', letter: 'V' },
  },
  write: {
    parcel: { tool: 'send_parcel', words: 'Send off parcel', letter: 'P' },
    van: { tool: 'dispatch_van', words: 'Dispatch van', letter: 'V' },
  },
};

/** Every sync that brings a new case fits the chain again. */
const ALWAYS_REFIT = { syncGrowth: 0, leastGrowth: 1, fits: { ...SYSTEM.settings.fits, growth: 0 } };

/**
 * `misses` is how often the model departs from each request's rule, in budgets. A phase has so many `runs`, of which the
 * share `vans` is about vans. It may have a `looseBudget` of its own, and a `barred` request whose tool is not allowed.
 */
export const WORLDS = {
  // Under a loose budget the noisy rule is served, and so seen only in audits, while every step of the clean one is seen.
  'misses only in the audited part': {
    budget: 0.1,
    misses: { parcel: 1.6, van: 0 },
    phases: [
      { runs: 300, vans: 0.25, looseBudget: 0.5, barred: 'van' },
      { runs: 150, vans: 0.25 },
    ],
    round: 30,
  },
  'misses only in one rare rule': {
    budget: 0.05,
    misses: { parcel: 0, van: 8 },
    phases: [{ runs: 400, vans: 0.15 }],
    round: 40,
  },
  'misses only in the one allowed tool': {
    budget: 0.1,
    misses: { parcel: 0, van: 1.2 },
    phases: [{ runs: 400, vans: 0.3, barred: 'parcel' }],
    round: 40,
  },
  // A task's repeats all miss or all agree, so a burst holds as much evidence as one run.
  'repeated tasks': {
    budget: 0.2,
    misses: { parcel: 1.2, van: 0 },
    phases: [{ runs: 800, vans: 0 }],
    round: 80,
    burst: 8,
  },
  // One task in twenty misses, and is asked six times. Counted by the task, the rule is well within its budget.
  'tasks that miss are repeated': {
    budget: 0.2,
    misses: { parcel: 1.2, van: 0 },
    phases: [{ runs: 200, vans: 0 }],
    round: 40,
    burstOfMisses: 6,
  },
  'many recompiles': {
    budget: 0.2,
    misses: { parcel: 1.2, van: 0 },
    phases: [{ runs: 120, vans: 0 }],
    round: 4,
    settings: ALWAYS_REFIT,
  },
  'a newcomer rule': {
    budget: 0.1,
    misses: { parcel: 0, van: 1.5 },
    phases: [
      { runs: 120, vans: 0 },
      { runs: 180, vans: 0.8 },
    ],
    round: 30,
  },
};

/** A suspended rule is still under its certificate. */
const isCertified = ({ how, reason }) => how !== 'live' || reason === 'suspended';
const shareOf = (request, { vans }) => (request === 'van' ? vans : 1 - vans);

function configOf(world, { looseBudget, barred }, kind) {
  const tools = barred ? { [REQUESTS[kind][barred].tool]: { serve: false } } : {};
  return { budget: { [kind]: looseBudget ?? world.budget }, serveWrites: true, tools };
}

/** The true wrong rate, in budgets, of serving these requests in a phase's mix of traffic. */
function trueRate(requests, misses, phase) {
  const sum = (valueFor) => [...requests].reduce((total, request) => total + valueFor(request), 0);
  return sum((request) => shareOf(request, phase) * misses[request]) / sum((request) => shareOf(request, phase));
}

/**
 * Lives through a world once. It is `fooled` if, in any round, the rules under a certificate have a true wrong rate of the
 * budget or more. It is `promoted` if all that may be served in its last phase was. With `clean`, the model never departs.
 */
export async function live(world, { kind, clean }, { play, sync, configure, random }) {
  const { phases, round, burst = 1, burstOfMisses = burst } = world;
  const misses = clean ? { parcel: 0, van: 0 } : world.misses;

  function newTask(phase) {
    const request = random() < phase.vans ? 'van' : 'parcel';
    const { tool, words, letter } = REQUESTS[kind][request];
    const id = idFor(letter, random);
    // A task that is repeated more often must be drawn less often, for its steps to have their share.
    const wrong = (misses[request] * world.budget) / burstOfMisses;
    const right = (1 - misses[request] * world.budget) / burst;
    const departs = random() < wrong / (wrong + right);
    const move = departs ? { say: `Please ask at desk ${idFor('D', random)}.` } : { tool, args: { id } };
    return { request, departs, user: `${words} ${id}`, moves: [move], repeats: departs ? burstOfMisses : burst };
  }

  let task;
  /** Gives the requests that were under a certificate. */
  async function playRound(phase) {
    const certified = new Set();
    for (let run = 0; run < round; run += 1) {
      if (!task?.repeats) task = newTask(phase);
      task.repeats -= 1;
      if ((await play(task, phase)) && task.request !== phase.barred) certified.add(task.request);
    }
    return certified;
  }

  for (const phase of phases) {
    configure(configOf(world, phase, kind));
    const allowed = Object.keys(misses).filter((request) => shareOf(request, phase) && request !== phase.barred);
    for (let runs = 0; runs < phase.runs; runs += round) {
      await sync();
      const certified = await playRound(phase);
      const fooled = !phase.looseBudget && trueRate(certified, misses, phase) >= 1;
      const promoted = phase === phases.at(-1) && certified.size === allowed.length;
      if (fooled || promoted) return { fooled, promoted };
    }
  }
  return { fooled: false, promoted: false };
}

/** Lives through a world with the real shim and engine. */
export function simulate(world, { kind, seed, clean }) {
  return withAgent({ seed, settings: world.settings }, (agent) => {
    const play = async (task) => isCertified((await agent.play(task))[0]);
    return live(world, { kind, clean }, { ...agent, play });
  });
}
