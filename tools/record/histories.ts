// Joins stored steps with the messages that they answered.

import { loadHistories } from '../../daemon/store/content.js';
import type { Store } from '../../daemon/store/store.js';
import type { StepRow } from '../../daemon/store/tables.js';
import { restoredTurn } from '../../runtime/core/messages/stored.js';

/** Steps that got no whole answer, or whose history is gone, are left out. */
export async function withHistories<Row extends Pick<StepRow, 'history' | 'turn'>>(store: Store, rows: Row[]) {
  const historyOf = await loadHistories(
    store,
    rows.flatMap(({ history }) => history ?? []),
  );
  return rows.flatMap((row) => {
    const messages = row.history === null ? undefined : historyOf(row.history);
    return messages && row.turn ? [{ ...row, messages, turn: restoredTurn(JSON.parse(row.turn)) }] : [];
  });
}
