import { dialing, listening, owning } from './lease.walk.ts';
import { given, on } from './support/scenario.ts';

const bid = (state: string, safeMs = 900) => on('done bid', { state, safeMs });
const renewed = (state: string) => on('done renew', { state, safeMs: 850 });
const holding = ['start', bid('held')];
const renewing = [...holding, 'after renewal'];
const STANDBY = 'send endpoint.state standby';
const WAITS = 'arm nextBid 100';
const HOLDS = 'arm leaseEnd 900, arm renewal 200';

// prettier-ignore
export default [
  given('idle', dialing, [], [
    [[], 'idle'],
    ['start', 'bidding & undecided', 'start bid, start rivals'],
    ['stop', 'stopped', 'send endpoint.state stopped'],
  ]),
  given('bidding', dialing, ['start'], [
    [bid('held'), 'fresh & serving', `takeOver, start endpoint, ${HOLDS}`],
    [bid('elsewhere'), 'waiting & standby', `${STANDBY}, ${WAITS}`],
    ['error bid', 'unreachable & standby', `${STANDBY}, arm storeRetry 100`],
    [['error bid', 'after storeRetry'], 'bidding & standby', 'start bid'],
  ]),
  given('on standby', dialing, ['start', bid('elsewhere')], [
    ['after nextBid', 'bidding & standby', 'start bid'],
    ['freed', 'bidding & standby', 'start bid'],
    [['freed', bid('elsewhere')], 'waiting & standby', WAITS],
    [['freed', bid('held')], 'fresh & serving', `takeOver, start endpoint, ${HOLDS}`],
  ]),
  given('holding', dialing, holding, [
    [on('endpoint.state', { state: 'open' }), 'fresh & serving', 'send endpoint.state open'],
    ['endpoint.gap', 'fresh & serving', 'send endpoint.gap'],
    ['after renewal', 'renewing & serving', 'start renew'],
    ['after leaseEnd', 'releasing & standby', `${STANDBY}, stop endpoint, start release`],
    [['after leaseEnd', 'done release'], 'waiting & standby', WAITS],
    [['after leaseEnd', 'error release'], 'unreachable & standby', 'arm storeRetry 100'],
    ['stop', 'stopped', 'send endpoint.state stopped, stop endpoint, stop rivals'],
  ]),
  given('renewing', dialing, renewing, [
    [renewed('held'), 'fresh & serving', 'arm leaseEnd 850, arm renewal 200'],
    ['error renew', 'unrenewed & serving', 'arm storeRetry 100'],
    [['error renew', 'after storeRetry'], 'renewing & serving', 'start renew'],
    [renewed('elsewhere'), 'releasing & standby', `${STANDBY}, stop endpoint, start release`],
    [renewed('surplus'), 'handingOver & lingering', `${STANDBY}, start sendsEnded`],
    [[renewed('surplus'), on('endpoint.state', { state: 'open' })], 'handingOver & lingering'],
    [[renewed('surplus'), 'done sendsEnded'], 'releasing & standby', `${STANDBY}, stop endpoint, start release`],
  ]),
  given('noting a gap', dialing, ['start'], [
    [bid('held'), 'fresh & serving', `takeOver, start endpoint, ${HOLDS}`, { wasAway: false }],
    [bid('elsewhere'), 'waiting & standby', `${STANDBY}, ${WAITS}`, { wasAway: true }],
    [[bid('held'), 'after leaseEnd', 'done release'], 'waiting & standby', WAITS, { wasAway: true }],
  ]),
  given("releasing an adapter's own socket", owning, [...holding, 'after leaseEnd'], [
    ['done release', 'retiring & standby', WAITS],
    ['error release', 'retiring & standby', WAITS],
    [['done release', 'after nextBid'], 'retiring & standby', `send retire, ${WAITS}`],
  ]),
  given('listening', listening, ['start'], [
    [[], 'bidding & serving', 'start bid, start endpoint, start rivals'],
    [bid('elsewhere'), 'waiting & serving', WAITS],
    [[bid('held'), 'after leaseEnd'], 'releasing & serving', 'start release'],
    [[bid('held'), 'after renewal', renewed('surplus')], 'handingOver & serving', 'start sendsEnded'],
  ]),
];
