// The commands that change what is served or kept.
import { defineReport, home, program, wholeNumber } from './define.js';

export function defineSteering(): void {
  program.commandsGroup('Steer it:');

  for (const [name, description] of [
    ['panic', 'stop all serving, in every process, within a second'],
    ['resume', 'undo a panic'],
  ] as const) {
    defineReport(program, name, description, name).action(async (options) =>
      (await import('../panic.js')).setPanic(home(), name === 'panic', options),
    );
  }

  for (const [name, description] of [
    ['disable', 'leave the steps of one chain to the model'],
    ['enable', 'let a disabled chain serve again'],
    ['rollback', "put a chain's earlier program in force, and pin it"],
    ['unpin', "let the compiler replace a chain's program again"],
  ] as const) {
    const command = defineReport(program, `${name} <chain>`, description, `${name} 3fa9`).action(
      async (chain, options) => (await import('../steer.js'))[name](home(), chain, options),
    );
    if (name === 'rollback') command.option('--to <revision>', 'the revision (default: the one before)', wholeNumber);
  }

  for (const [name, description] of [
    ['allow', 'let chains serve calls to a tool that writes, or an agent that was denied'],
    ['deny', 'leave the calls to a tool, or all steps of an agent, to the model'],
  ] as const) {
    defineReport(program, `${name} [tool]`, description, `${name} open_valve --agent greenhouse`)
      .option('--agent <name>', 'only for this agent; with no tool, the agent itself')
      .action(async (tool, options) => (await import('../allow.js')).setAllowed(home(), name, tool, options));
  }

  defineReport(program, 'forget', 'remove a run or a scope, and what was learned from it', 'forget --run ticket-4711')
    .option('--run <name>', 'this run')
    .option('--scope <name>', 'this scope; with --run, only that run in it')
    .action(async (options) => (await import('../forget.js')).forget(home(), options));

  defineReport(
    program,
    'move',
    "move the home's store into the PostgreSQL database at WELLWORN_DATABASE_URL",
    'move',
  ).action(async (options) => (await import('../move.js')).move(home(), options));
}
