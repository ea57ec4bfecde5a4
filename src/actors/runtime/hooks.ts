import type { AdapterEndpoint } from '../../core/adapter.ts';

/** An endpoint's `open`, `close` and `stop` hooks. Each runs once, however often it is asked for. */
export interface Hooks {
  /** A `start` has succeeded. If it outlasted `stop`, that runs again for whatever it acquired. */
  afterStart(): void;
  open(): Promise<void>;
  /** Does nothing for an endpoint that never opened. It never rejects. */
  close(): Promise<void>;
  /** It never rejects. */
  stop(): Promise<void>;
  /** The cleanup hooks that were called and have not returned. */
  unfinished(): ('close' | 'stop')[];
}

export function createHooks(
  endpoint: AdapterEndpoint,
  onFailure: (hook: 'close' | 'stop', error: unknown) => void,
): Hooks {
  let opened: Promise<void> | undefined;
  let closed: Promise<void> | undefined;
  let stopped: Promise<void> | undefined;
  let isOpen = false;
  const running = new Set<'close' | 'stop'>();

  async function open(): Promise<void> {
    // The hook should be synchronous, but the failure of one that is not must not go unseen.
    const result: unknown = endpoint.open?.();
    isOpen = true;
    await result;
  }

  async function cleanUp(hook: 'close' | 'stop'): Promise<void> {
    running.add(hook);
    try {
      await endpoint[hook]?.();
    } catch (error) {
      onFailure(hook, error);
    }
    running.delete(hook);
  }

  return {
    unfinished: () => [...running],
    afterStart: () => void stopped?.then(() => cleanUp('stop')),
    open: () => (opened ??= open()),
    close: () => (closed ??= isOpen ? cleanUp('close') : Promise.resolve()),
    stop: () => (stopped ??= cleanUp('stop')),
  };
}
