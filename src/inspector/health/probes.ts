/** The routes take no token, so a result names states and error codes, and never an error's text. */
import type { ObservedRuntime } from '../observed.ts';

export interface ProbeResult {
  ok: boolean;
  state: string;
  /** The endpoints that are not healthy. */
  problems: { endpoint: string; state: string; code?: string | undefined }[];
}

export function readiness(runtime: ObservedRuntime): ProbeResult {
  const { state, healthy, endpoints } = runtime.status();
  const problems = endpoints
    .filter((endpoint) => !endpoint.healthy)
    .map(({ id, state, error, storeError }) => ({
      endpoint: id,
      state,
      code: (storeError ?? error)?.code,
    }));
  return runtime.actor.getSnapshot().status === 'active'
    ? { ok: healthy, state, problems }
    : { ok: false, state: 'crashed', problems };
}

/** Fails only when waiting cannot help: a lost link or a full disk recovers without a restart. */
export function liveness(runtime: ObservedRuntime): ProbeResult {
  const result = readiness(runtime);
  const { endpoints } = runtime.status();
  const needsRestart =
    endpoints.some(({ storeError }) => storeError?.code === 'store_lost') ||
    (endpoints.length > 0 && endpoints.every(({ state }) => state === 'failed'));
  return { ...result, ok: !needsRestart && !['stopped', 'crashed'].includes(result.state) };
}
