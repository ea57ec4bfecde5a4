import type { NewRow, StoredFile } from '../../core/new-row.ts';
import type { Entry, RequestOf, Write } from '../../core/queue.ts';
import type { Call } from '../calls.ts';

/** Replaces the items that `change` changes. If there are none, it returns `items` itself. */
function mapChanged<T>(items: T[], change: (item: T) => T): T[] {
  let changed = items;
  items.forEach((item, index) => {
    const next = change(item);
    if (next === item) return;
    if (changed === items) changed = [...items];
    changed[index] = next;
  });
  return changed;
}

/**
 * Makes all the rows of a batch that have the same file refer to one array, which a message to
 * another thread then copies once. It changes none of the objects that it is given.
 */
export function shareFiles(calls: Call[]): Call[] {
  const first = new Map<string, StoredFile>();

  function inFile(file: StoredFile): StoredFile {
    const known = first.get(file.id);
    if (known) return known.bytes === file.bytes ? file : known;
    // A message would carry the whole buffer of which the array is a part.
    const isPart = file.bytes.byteLength < file.bytes.buffer.byteLength;
    const whole = isPart ? { id: file.id, bytes: new Uint8Array(file.bytes) } : file;
    first.set(file.id, whole);
    return whole;
  }

  function inRow(row: NewRow): NewRow {
    const files = row.files && mapChanged(row.files, inFile);
    return files === row.files ? row : { ...row, files };
  }

  function inEntry<T extends Entry>(entry: T): T {
    const row = entry.row && inRow(entry.row);
    return row === entry.row ? entry : { ...entry, row };
  }

  function inWrite(write: Write): Write {
    const { effects } = write.settlement;
    const outbound = effects?.outbound && mapChanged(effects.outbound, inRow);
    const rows = effects?.rows && mapChanged(effects.rows, inEntry);
    if (outbound === effects?.outbound && rows === effects?.rows) return write;
    const settlement = { ...write.settlement, effects: { ...effects, outbound, rows } };
    return { ...write, settlement };
  }

  return calls.map((call) => {
    if (call.name === 'append') {
      const request = call.request as RequestOf<'append'>;
      return { ...call, request: { ...request, entries: mapChanged(request.entries, inEntry) } };
    }
    if (call.name !== 'exchange') return call;
    const request = call.request as RequestOf<'exchange'>;
    return { ...call, request: { ...request, writes: mapChanged(request.writes, inWrite) } };
  });
}
