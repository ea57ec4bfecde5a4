import { serve } from '../support/http.ts';

export interface PaidCall {
  order: string;
  step: string;
  key: string;
  pid: number;
  /** Its place among all calls, which is also the answer. */
  receipt: number;
  at: number;
}

/** Long enough for turns to overlap, and for a timer to come due behind one. */
const WORK_MS = 10;

/** A service that logs every call. `onCall` runs before the caller has its answer. */
export async function startPaidService(onCall: (call: PaidCall) => void) {
  const calls: PaidCall[] = [];
  const { url } = await serve((request, response) => {
    const { order, step, key, pid } = Object.fromEntries(
      new URLSearchParams(request.url!.slice(1)),
    );
    const call = { order, step, key, pid: Number(pid), receipt: calls.length, at: Date.now() };
    calls.push(call);
    onCall(call);
    setTimeout(() => response.end(String(call.receipt)), WORK_MS);
  });
  return { url, calls };
}
