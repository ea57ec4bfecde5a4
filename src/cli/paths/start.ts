import { pin, UNPINNED, type PinState } from '../../testing/walker/pins.ts';

/** The time and chance that every test starts with: noon on a Monday, and a number with no pattern. */
export const START = { now: '2030-01-07T12:00:00Z', random: 0.4142 };
export const START_PINS: PinState = pin(UNPINNED, START);
