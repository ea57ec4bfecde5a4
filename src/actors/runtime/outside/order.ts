/** Keeps the calls for one conversation in order, although a send waits for its hooks. */

/** Calls `write` once `ready` has resolved, and every earlier call with this key has written or failed. */
export type InOrder = <Value, Result>(
  key: string,
  ready: Value | Promise<Value>,
  write: (value: Value) => Promise<Result>,
) => Promise<Result>;

interface Call {
  isFirst: boolean;
  /** Absent until the call is ready. */
  end?: () => void;
  next?: Call;
}

export function createOrder(): InOrder {
  /** By key, the last of the calls that have not yet written. */
  const lasts = new Map<string, Call>();

  function markReady(key: string, ready: Call, end: () => void): void {
    ready.end = end;
    for (let call: Call | undefined = ready; call?.isFirst && call.end; call = call.next) {
      call.end();
      if (call.next) call.next.isFirst = true;
      else lasts.delete(key);
    }
  }

  return (key, ready, write) => {
    const last = lasts.get(key);
    if (!last && !(ready instanceof Promise)) return write(ready);
    const call: Call = { isFirst: !last };
    if (last) last.next = call;
    lasts.set(key, call);
    return new Promise((resolve, reject) => {
      Promise.resolve(ready).then(
        (value) => markReady(key, call, () => resolve(write(value))),
        (error: unknown) => markReady(key, call, () => reject(error)),
      );
    });
  };
}
