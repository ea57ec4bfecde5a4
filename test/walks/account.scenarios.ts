import { input } from './account.walk.ts';
import { given, on } from './support/scenario.ts';

const link = (state: string) => on('endpoint.state', { state });
const disconnecting = ['done create', 'stop', 'ingress.drained', 'done sender'];
const RELEASES = 'start release, arm hookDeadline 5000';

// prettier-ignore
export default [
  given('creating', input, [], [
    [[], 'creating', 'start create'],
    ['done create', 'connecting', 'send start, start endpoint, start ingress, start sender'],
    ['error create', 'stopped', 'send account.broken'],
    ['stop', 'stopped', 'stop create'],
  ]),
  given('connecting', input, ['done create'], [
    [link('connecting'), 'connecting', 'note, send link.down'],
    [link('reconnecting'), 'connecting', 'note, send account.ready'],
    [[link('reconnecting'), link('closed')], 'connecting', 'note'],
    [link('open'), 'opening', 'note, send link.up, start open'],
    [[link('open'), 'error open'], 'finishing', 'send account.broken, send drain'],
  ]),
  given('open', input, ['done create', link('open'), 'done open'], [
    [[], 'open', 'send account.ready'],
    [link('reconnecting'), 'open', 'note, send link.down'],
    ['endpoint.gap', 'open', 'note'],
    ['stop', 'finishing', 'send drain'],
    [['stop', 'ingress.drained'], 'flushing', 'send stop'],
  ]),
  given('disconnecting', input, disconnecting, [
    [[], 'disconnecting', 'send stop, arm closeDeadline 2000'],
    [link('reconnecting'), 'disconnecting', 'note'],
    [link('stopped'), 'releasing', `note, ${RELEASES}`],
    ['after closeDeadline', 'releasing', RELEASES],
  ]),
  given('releasing', input, [...disconnecting, link('stopped')], [
    ['done release', 'settling', 'send stop'],
    ['after hookDeadline', 'settling', 'send stop, stop release'],
    [['done release', 'done ingress'], 'stopped', 'stop endpoint'],
  ]),
];
