/** How much stored data a process reads at once. The limits scale with its heap limit. */
import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { JS_RUNTIME } from './js-runtime.ts';

const MIB = 1024 * 1024;

/** Bun's heap has no limit, so there a quarter of the memory stands in for one. */
export const HEAP_BYTES =
  JS_RUNTIME === 'bun'
    ? Math.min(process.constrainedMemory() || Infinity, totalmem()) / 4
    : getHeapStatistics().heap_size_limit;

/** A row that is being worked on takes several times its stored size: as text, parsed, and copied. */
export const READ_BUDGET_BYTES = Math.min(Math.floor(HEAP_BYTES / 16), 256 * MIB);
