import type { Chart } from '../walks/support/charts.ts';
import { edited, type Mutant, type StateConfig } from './mutants.ts';

type Fault = [
  title: string,
  statePath: string,
  addition: Pick<StateConfig, 'on'> & { after?: object },
];

/** What a chart must not have. Each breaks an invariant that no mutant, which only takes away, can. */
const faults: Record<string, Fault[]> = {
  endpoint: [
    ['a late loss reconnects after a stop', 'stopped', { on: { 'link.lost': 'started' } }],
    ['a backoff timer survives a stop', 'stopped', { after: { retryWait: 'started' } }],
    [
      'a late close from an old socket kills the new one',
      'started.link.open.uptime.stable',
      { on: { 'link.lost': '#down' } },
    ],
    [
      'a deadline skips the one path of failure',
      'started.link.connecting.timed',
      { after: { connectTimeout: { target: '#down', actions: 'dropOverdue' } } },
    ],
  ],
};

export function faultsOf({ name, machine }: Chart): Mutant[] {
  return (faults[name] ?? []).map(([id, path, { on, after }]) => ({
    id,
    create: () =>
      edited(machine, path, (state) => {
        state.on = { ...state.on, ...on };
        state.after = { ...(state.after as object), ...after };
      }),
  }));
}
