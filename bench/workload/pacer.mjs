// A thread that posts each event's due time when that time comes. A timer on the measured thread
// would be a millisecond coarse, and would slow down along with what it measures.
import { parentPort, workerData } from 'node:worker_threads';

const { events, perSecond } = workerData;
const nothing = new Int32Array(new SharedArrayBuffer(4));
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;

const beganAt = nowMs();
for (let n = 0; n < events; n++) {
  const dueAt = beganAt + (n * 1000) / perSecond;
  while (nowMs() < dueAt) Atomics.wait(nothing, 0, 0, dueAt - nowMs());
  parentPort.postMessage(dueAt);
}
