/** How much stored data a process reads at once. The limits scale with its heap limit. */
import { getHeapStatistics } from 'node:v8';

const MIB = 1024 * 1024;

export const HEAP_BYTES = getHeapStatistics().heap_size_limit;

/** A row that is being worked on takes several times its stored size: as text, parsed, and copied. */
export const READ_BUDGET_BYTES = Math.min(Math.floor(HEAP_BYTES / 16), 256 * MIB);
