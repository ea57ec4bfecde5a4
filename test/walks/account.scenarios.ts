import { error, input, restarted } from './account.walk.ts';
import { given, on } from './support/scenario.ts';

const link = (state: string) => on('endpoint.state', { state });
const failed = (state: string) => on('endpoint.state', { state, error });
const connecting = ['done create', 'commit'];
const open = [...connecting, link('open'), 'done open'];
const awaitingLeases = [...open, 'stop', 'ingress.drained', 'done sender'];
const closing = [...awaitingLeases, 'done socketUnused', link('stopped')];
const LOOKS = 'start socketUnused, arm drainGrace 700';
const DISCONNECTS = 'arm closeDeadline 2000';
const CLOSES = 'start close, arm hookDeadline 5000';
const RELEASES = 'start release, arm hookDeadline 5000';

// prettier-ignore
export default [
  given('creating', input, [], [
    [[], 'creating', 'attach, start create'],
    ['done create', 'staged', 'start endpoint, start ingress'],
    ['error create', 'stopped', 'send account.broken'],
    ['stop', 'stopped', 'stop create'],
    ['retire', 'stopped', 'stop create'],
  ]),
  given('restarted', restarted, [], [
    ['done create', 'connecting', 'send start, send start, start endpoint, start ingress, start sender'],
  ]),
  given('staged', input, ['done create'], [
    ['connect', 'staged', 'send start'],
    [link('open'), 'staged', 'note', { linkState: 'open' }],
    ['endpoint.gap', 'staged', 'note'],
    ['commit', 'connecting', 'send start, start sender'],
    [[link('open'), 'commit'], 'opening', 'send start, send link.up, start open, start sender'],
    [[link('idle'), 'commit'], 'failing', 'send start, send account.ready, start sender'],
    ['stop', 'disconnecting', `abandon, send stop, ${DISCONNECTS}`],
  ]),
  given('connecting', input, connecting, [
    ['connect', 'connecting', 'send start'],
    [link('connecting'), 'connecting', 'note, send link.down'],
    [link('reconnecting'), 'failing', 'note, send link.down, send account.ready'],
    [[link('reconnecting'), link('closed')], 'failing', 'note, send link.down'],
    [[link('reconnecting'), link('open')], 'opening', 'note, send link.up, send link.up, start open'],
    [[link('reconnecting'), link('open'), 'done open'], 'open'],
    [link('standby'), 'standby', 'note, send link.down, send account.ready'],
    [[link('standby'), link('open')], 'opening', 'note, send link.up, send link.up, start open'],
    [[link('open'), 'error open'], 'retiring', 'send account.broken, send link.down, send drain'],
  ]),
  given('open', input, open, [
    [[], 'open', 'send account.ready'],
    [link('reconnecting'), 'open', 'note, send link.down'],
    ['endpoint.gap', 'open', 'note'],
    [[link('closed'), 'connect'], 'open', 'send start'],
    ['retry', 'open'],
    [[link('closed'), 'retry'], 'open'],
    [[failed('reconnecting'), 'retry'], 'open'],
    [[failed('closed'), 'retry'], 'open', 'send start'],
    [[failed('idle'), 'retry'], 'open', 'send start'],
    ['stop', 'finishing', 'send drain'],
    [['stop', 'ingress.drained'], 'flushing', 'send stop'],
  ]),
  given('retiring', input, [...open, 'retire'], [
    [[], 'retiring', 'send link.down, send drain'],
    [link('open'), 'retiring', 'note'],
    ['ingress.drained', 'retiring', 'send stop'],
    [['ingress.drained', 'done sender'], 'awaitingLeases', LOOKS],
  ]),
  given('waiting for lookups', input, awaitingLeases, [
    [[], 'awaitingLeases', LOOKS],
    ['done socketUnused', 'disconnecting', `expireLookups, send stop, ${DISCONNECTS}`],
    ['after drainGrace', 'disconnecting', `expireLookups, send stop, stop socketUnused, ${DISCONNECTS}`],
  ]),
  given('disconnecting', input, [...awaitingLeases, 'done socketUnused'], [
    [link('reconnecting'), 'disconnecting', 'note'],
    [link('stopped'), 'closing', `note, ${CLOSES}`],
    ['after closeDeadline', 'closing', CLOSES],
  ]),
  given('closing', input, closing, [
    ['done close', 'releasing', RELEASES],
    ['after hookDeadline', 'releasing', `stop close, ${RELEASES}`],
  ]),
  given('releasing', input, [...closing, 'done close'], [
    ['done release', 'settling', 'send stop'],
    ['after hookDeadline', 'settling', 'send stop, stop release'],
    [['done release', 'done ingress'], 'stopped', 'stop endpoint'],
  ]),
];
