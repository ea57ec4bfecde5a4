import type { AdapterInstance } from '../../core/adapter.ts';

/** An adapter, and the server that stands in for its platform. */
export interface AdapterSubject {
  /** Configured for one endpoint, on a server that the test has started. */
  adapter: AdapterInstance;
  /** Makes the platform deliver a new message from someone else. Only `inbound` adapters need it. */
  post?: ((text: string) => unknown) | undefined;
  /** Every credential in `adapter` and `refused`. Empty if the platform has none. */
  secrets: readonly string[];
  /** The same adapter, with credentials that the platform refuses. */
  refused?: AdapterInstance | undefined;
  /** Milliseconds to wait for something that must happen. Default 20,000. */
  timeoutMs?: number | undefined;
  /** Milliseconds to watch for something that must not. Default 200. */
  quietMs?: number | undefined;
}

export type Checks = Record<string, (subject: AdapterSubject) => Promise<void>>;
