// The first schema. Times are milliseconds since 1970, flags are 0 or 1, and structured values are JSON text.
import type { ColumnDefinitionBuilder, Kysely } from 'kysely';

type Columns = Record<string, 'text' | 'text?' | 'bigint' | 'bigint?' | 'double precision' | 'double precision?'>;

const TABLES: Record<string, { key: string[]; columns: Columns; indexes?: string[][] }> = {
  meta: { key: ['key'], columns: { key: 'text', value: 'text' } },
  spool_offsets: { key: ['file'], columns: { file: 'text', bytes: 'bigint' } },
  texts: { key: ['hash'], columns: { hash: 'text', text: 'text' } },
  messages: { key: ['hash'], columns: { hash: 'text', parent: 'text', message: 'text' } },
  embeddings: { key: ['hash'], columns: { hash: 'text', vector: 'text' } },
  versions: {
    key: ['id'],
    columns: {
      id: 'text',
      signature: 'text',
      scope: 'text',
      agent: 'text',
      setup: 'text',
      snapshot: 'text',
      template: 'text',
      quiet: 'bigint',
      neighbour: 'text?',
      imported: 'bigint',
      stateful: 'bigint',
      created_at: 'bigint',
      seen_at: 'bigint',
    },
    indexes: [['signature'], ['scope']],
  },
  chains: {
    key: ['id'],
    columns: {
      id: 'text',
      version: 'text',
      anchor: 'text',
      state: 'text',
      cases: 'bigint',
      compiled_cases: 'bigint',
      compiled_at: 'bigint',
      epoch: 'bigint',
      failures: 'bigint',
      revision: 'bigint',
      borrowed: 'bigint',
      program: 'text?',
      evidence: 'text?',
    },
    indexes: [['version']],
  },
  standings: {
    key: ['chain', 'step'],
    columns: {
      chain: 'text',
      step: 'text',
      state: 'text',
      kind: 'text',
      budget: 'double precision',
      threshold: 'double precision',
      cases: 'bigint',
      tasks: 'bigint',
      misses: 'bigint',
      lacks: 'text?',
      drift: 'double precision',
      drift_from: 'bigint',
      failing: 'double precision',
      model_calls: 'bigint',
      model_failures: 'bigint',
      demotions: 'bigint',
    },
  },
  steps: {
    key: ['id'],
    columns: {
      id: 'text',
      seq: 'bigint',
      at: 'bigint',
      run: 'text',
      scope: 'text',
      agent: 'text?',
      version: 'text?',
      chain: 'text?',
      task: 'text?',
      prompt: 'text?',
      history: 'text?',
      outcome: 'text',
      reason: 'text?',
      detail: 'text?',
      deopt: 'bigint',
      revision: 'bigint?',
      step: 'text?',
      confidence: 'double precision?',
      agreed: 'bigint?',
      weight: 'double precision',
      retired: 'bigint',
      turn: 'text?',
      first_call: 'text?',
      failed: 'bigint?',
      response_id: 'text?',
      input_tokens: 'bigint?',
      cached_tokens: 'bigint?',
      output_tokens: 'bigint?',
      ms: 'bigint',
    },
    indexes: [['seq'], ['chain', 'retired', 'seq'], ['run'], ['first_call'], ['response_id']],
  },
  events: {
    key: ['id'],
    columns: { id: 'text', at: 'bigint', kind: 'text', chain: 'text?', step: 'text?', detail: 'text' },
    indexes: [['at'], ['kind', 'at']],
  },
};

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  for (const [name, { key, columns, indexes = [] }] of Object.entries(TABLES)) {
    let table = schema.createTable(name).addPrimaryKeyConstraint(`${name}_key`, key as never[]);
    for (const [column, type] of Object.entries(columns)) {
      const constrain = (built: ColumnDefinitionBuilder) => (type.endsWith('?') ? built : built.notNull());
      table = table.addColumn(column, type.replace('?', '') as 'text', constrain);
    }
    await table.execute();
    for (const index of indexes) await schema.createIndex(`${name}_by_${index[0]}`).on(name).columns(index).execute();
  }
}
