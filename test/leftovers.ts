// Gives a run of the tests a temporary folder of its own, and fails it if a test leaves a folder or a process behind.
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** A process that was told to stop by the last test may take this long to end. */
const GRACE_MS = 10_000;
const POLL_MS = 100;

/** The processes that tests of this run have started, which all inherit its mark. Without /proc, none is found. */
function startedProcesses(mark: string): { pid: number; command: string }[] {
  const pids = existsSync('/proc') ? readdirSync('/proc').filter((name) => /^\d+$/.test(name)) : [];
  return pids.flatMap((pid) => {
    try {
      const marked = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(`WELLWORN_TEST_RUN=${mark}`);
      const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
      return marked && !/node_modules\/(vitest|@esbuild|esbuild)\//.test(command) ? { pid: Number(pid), command } : [];
    } catch {
      // It has ended, or is another user's.
      return [];
    }
  });
}

export default function setUp(): () => Promise<void> {
  // The name is short because a home's socket has to fit into a hundred bytes.
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'ww')));
  process.env.TMPDIR = folder;
  process.env.WELLWORN_TEST_RUN = folder;
  return async () => {
    for (let waited = 0; waited < GRACE_MS && startedProcesses(folder).length; waited += POLL_MS) await sleep(POLL_MS);
    const processes = startedProcesses(folder);
    // A count of lost steps is meant to outlast its shim.
    const names = readdirSync(folder).filter((name) => /^(wellworn|ww)-/.test(name) && !name.endsWith('.lost.v1'));
    for (const { pid } of processes) process.kill(pid, 'SIGKILL');
    rmSync(folder, { recursive: true, force: true });
    if (!processes.length && !names.length) return;
    // Vitest only prints an error that is thrown here.
    process.exitCode = 1;
    throw new Error(
      [
        'The tests left these behind:',
        ...names,
        ...processes.map(({ pid, command }) => `process ${pid}: ${command}`),
      ].join('\n  '),
    );
  };
}
