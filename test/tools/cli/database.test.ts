// What a database URL does where there is no server.
import { expect, test } from 'vitest';
import { Sandbox } from './sandbox.js';

test.each(['mysql://user:hunter2@127.0.0.1/fleet', 'postgres://user:hunter2#x@127.0.0.1/fleet', 'hunter2'])(
  'the URL %s is refused, and not repeated',
  async (url) => {
    const box = new Sandbox();
    box.env.WELLWORN_DATABASE_URL = url;
    const { code, stderr } = await box.run('stats');
    expect([code, stderr]).toEqual([1, expect.stringContaining('must look like postgres://')]);
    expect(stderr).not.toContain('hunter2');
  },
);
