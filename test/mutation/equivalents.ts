const REENTERS_BARE_STATE = 'it re-enters a state that has no entry, exit, timer or child';

/** Mutants that behave exactly as their chart does: by chart, then by id, with the reason. */
export const equivalents: Record<string, Record<string, string>> = {
  account: {
    'retarget account.created.staged: connect': REENTERS_BARE_STATE,
  },
  lease: {
    'retarget lease.started.link.running.serving: endpoint.state': REENTERS_BARE_STATE,
    'retarget lease.started.link.running.serving: endpoint.gap': REENTERS_BARE_STATE,
  },
  runtime: {
    'retarget runtime.serving.connecting: account.ready': REENTERS_BARE_STATE,
  },
};
