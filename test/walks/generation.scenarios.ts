import { ports } from './generation.walk.ts';
import { given } from './support/scenario.ts';

const takingOver = ['done created', 'done connectShared', 'done stopConflicting'];
const WAITS = 'arm connectGrace 1000, arm phaseDeadline 60000';
const CLOSES = 'start close, arm hookDeadline 5000';

// prettier-ignore
export default [
  given('creating', ports, [], [
    [[], 'creating', 'start created, arm phaseDeadline 60000'],
    ['error created', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop created, ${CLOSES}`],
  ]),
  given('connecting', ports, ['done created'], [
    [[], 'connecting', `start connectShared, ${WAITS}`],
    ['after connectGrace', 'connecting', 'stopWaitingForSlow'],
    ['error connectShared', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop connectShared, ${CLOSES}`],
    ['done connectShared', 'makingRoom', 'start stopConflicting'],
  ]),
  given('taking over', ports, takingOver, [
    [[], 'takingOver', `start connectExclusive, ${WAITS}`],
    ['after connectGrace', 'takingOver', 'stopWaitingForSlow'],
    ['error connectExclusive', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop connectExclusive, ${CLOSES}`],
  ]),
  given('opening', ports, [...takingOver, 'done connectExclusive'], [
    [[], 'opening', 'start open, arm phaseDeadline 60000'],
    ['done open', 'ready', '', { isReady: true }],
    ['error open', 'closing', CLOSES],
    ['after phaseDeadline', 'closing', `timeOut, stop open, ${CLOSES}`],
  ]),
  given('rolling back', ports, ['error created'], [
    ['done close', 'stopping', 'start stop'],
    ['after hookDeadline', 'stopping', 'stop close, start stop'],
    [['done close', 'done stop'], 'rolledBack', '', { isReady: false }],
  ]),
];
