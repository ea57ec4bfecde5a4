/** The orders in which lanes are claimed. */
import FlatQueue from 'flatqueue';
import type { Lane } from './lane.ts';

/** A min-heap of the lanes in one state. A stale entry is dropped when it reaches the top. */
export class LaneHeap {
  readonly #heap = new FlatQueue<Lane>();
  readonly #belongs: (lane: Lane) => boolean;
  readonly #rank: 'head' | 'dueAt' | 'trialOrder';

  constructor(belongs: (lane: Lane) => boolean, rank: 'head' | 'dueAt' | 'trialOrder') {
    this.#belongs = belongs;
    this.#rank = rank;
  }

  add(lane: Lane): void {
    this.#heap.push(lane, lane[this.#rank]);
  }

  get first(): Lane | undefined {
    for (let lane; (lane = this.#heap.peek()); this.#heap.pop()) {
      const isCurrent = this.#belongs(lane) && lane[this.#rank] === this.#heap.peekValue();
      if (isCurrent && !lane.isDeleted) return lane;
    }
    this.#heap.shrink();
    return undefined;
  }

  /** The lanes in the heap, each once, in order. */
  list(limit = Infinity): Lane[] {
    const lanes = new Set<Lane>();
    for (let lane; lanes.size < limit && (lane = this.first); this.#heap.pop()) lanes.add(lane);
    for (const lane of lanes) this.add(lane);
    return [...lanes];
  }
}

/** The lanes of one kind that could be claimed: ordinary lanes, low lanes or control rows. */
export class LaneHeaps {
  readonly ready: LaneHeap;
  readonly deferred: LaneHeap;
  readonly suspects: LaneHeap;

  constructor({ isLow }: { isLow: boolean }) {
    const heap = (belongs: (lane: Lane) => boolean, rank: 'head' | 'trialOrder'): LaneHeap =>
      new LaneHeap((lane) => belongs(lane) && lane.isLow === isLow, rank);
    this.ready = heap((lane) => lane.state === 'ready' && !lane.isDeferred, 'head');
    this.deferred = heap((lane) => lane.isDeferred, 'head');
    this.suspects = heap((lane) => lane.state === 'suspect', 'trialOrder');
  }

  /** Does nothing for a lane that cannot be claimed. */
  add(lane: Lane): void {
    if (lane.state === 'ready') (lane.isDeferred ? this.deferred : this.ready).add(lane);
    else if (lane.state === 'suspect') this.suspects.add(lane);
  }
}
