export { createSteppingClock, type SteppingClock, type SteppingClockOptions } from './clock.ts';
