export { createSteppingClock, type SteppingClock, type SteppingClockOptions } from './clock.ts';
export type { Changes } from './walker/changes.ts';
export type { Pins } from './walker/pins.ts';
export { drive, type DriveOptions, type Run } from './walker/drive.ts';
export {
  explore,
  type Exploration,
  type StateMatcher,
  type StepMatcher,
} from './walker/explore.ts';
export type {
  Cause,
  Effect,
  ExploreOptions,
  Samples,
  WalkState,
  WalkStep,
} from './walker/types.ts';
export type { Unreached } from './walker/unreached.ts';
export { walk, type WalkOptions, type WalkReport } from './walker/walk.ts';
export {
  adapterConformance,
  type AdapterCheck,
  type AdapterSubject,
} from './adapter-conformance/index.ts';
export {
  fakeTransport,
  type FakeSocket,
  type FakeTransport,
  type FakeTransportOptions,
} from './fake-transport.ts';
export { createTestRuntime } from './test-runtime.ts';
export type {
  ActOptions,
  PressOptions,
  SayOptions,
  TestAddress,
  TestFile,
  TestMessage,
  TestPlatform,
  TestQuestion,
  TestReply,
  TestRuntime,
  TestRuntimeOptions,
  TestTimer,
} from './test-runtime-types.ts';
