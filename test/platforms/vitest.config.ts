import { defineConfig } from 'vitest/config';
import base from '../vitest.config.js';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/platforms/*.test.ts'], exclude: [] },
});
