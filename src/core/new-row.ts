/** A row that is to be stored, and the address of its queue. */

export interface AccountAddress {
  channel: string;
  accountId: string;
}

export interface QueueAddress extends AccountAddress {
  direction: 'in' | 'out';
}

/** A file's content. `id` is the SHA-256 of `bytes`, in hexadecimal. */
export interface StoredFile {
  id: string;
  bytes: Uint8Array;
}

export interface NewRow {
  id: string;
  /** Without one, the row is a lane of its own. */
  lane?: string;
  payload: string;
  /** A control row skips its lane's order, has its own claim limit, and goes to the lane's host. */
  control?: boolean;
  /** A lane whose unfinished rows are all low is claimed after the others: see `ClaimRequest`. */
  low?: boolean;
  /** For an outbox row, the inbox lane of its conversation. A control row is about its `lane`. */
  about?: string;
  /**
   * For an outbox row, the files that it sends. The store holds each once, for as long as any row
   * that has it still has its payload.
   */
  files?: StoredFile[];
}

const MAX_BATCH_FILE_BYTES = 16 * 1024 * 1024;

/**
 * Bounds the files of one commit. The function that it returns is given the files of each write in
 * turn, and says whether that write still fits. A file counts once, and the first files always fit.
 */
export function createFileBudget(): (files: Iterable<StoredFile> | undefined) => boolean {
  let seen: Set<string> | undefined;
  let total = 0;
  return (files) => {
    if (!files) return true;
    const before = total;
    for (const { id, bytes } of files) {
      if (!seen?.has(id)) total += bytes.length;
      (seen ??= new Set()).add(id);
    }
    return before === 0 || total === before || total <= MAX_BATCH_FILE_BYTES;
  };
}
