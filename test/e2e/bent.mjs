// The command line with other settings: `bent.mjs SETTINGS ARGUMENT...`, where SETTINGS is JSON.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SYSTEM } from '../../dist/runtime/shim/system.js';
import { main } from '../../dist/tools/cli/main.js';

const [changes, ...argv] = process.argv.slice(2);
const { compileTimeoutMs: timeoutInFault, ...others } = JSON.parse(changes);
const settings = {
  ...SYSTEM.settings,
  ...others,
  // A short timeout holds only while there is a fault, so that a slow machine fails no sound compile.
  get compileTimeoutMs() {
    const faulty = existsSync(join(process.env.WELLWORN_HOME, 'fault'));
    return (faulty && timeoutInFault) || SYSTEM.settings.compileTimeoutMs;
  },
};
const { stdout, stderr, env } = process;
const { signal } = new AbortController();
const environment = { ...SYSTEM, settings };
process.exitCode = await main(argv, { stdout, stderr, env, cwd: process.cwd(), signal, environment, process });
