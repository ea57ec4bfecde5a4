import { work } from './generation.walk.ts';
import { given } from './support/scenario.ts';

const takingOver = ['done created', 'done connectShared', 'done stopRivals'];
const WAITS = 'arm patience 1000, arm phaseDeadline 60000';
const CLOSES = 'start close, arm hookDeadline 5000';

// prettier-ignore
export default [
  given('creating', work, [], [
    [[], 'creating', 'start created, arm phaseDeadline 60000'],
    ['error created', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop created, ${CLOSES}`],
  ]),
  given('connecting', work, ['done created'], [
    [[], 'connecting', `start connectShared, ${WAITS}`],
    ['after patience', 'connecting', 'excuseSlow'],
    ['error connectShared', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop connectShared, ${CLOSES}`],
    ['done connectShared', 'makingRoom', 'start stopRivals'],
  ]),
  given('taking over', work, takingOver, [
    [[], 'takingOver', `start connectExclusive, ${WAITS}`],
    ['after patience', 'takingOver', 'excuseSlow'],
    ['error connectExclusive', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop connectExclusive, ${CLOSES}`],
  ]),
  given('opening', work, [...takingOver, 'done connectExclusive'], [
    [[], 'opening', 'start open, arm phaseDeadline 60000'],
    ['done open', 'ready', '', { isReady: true }],
    ['error open', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop open, ${CLOSES}`],
  ]),
  given('rolling back', work, ['error created'], [
    ['done close', 'stopping', 'start stop'],
    ['after hookDeadline', 'stopping', 'stop close, start stop'],
    [['done close', 'done stop'], 'rolledBack', '', { isReady: false }],
  ]),
];
