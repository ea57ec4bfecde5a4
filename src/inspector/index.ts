export { serveInspector, type Inspector, type InspectorOptions } from './live/server.ts';
export { createOperator, type Operator, type OperatorOptions } from './operator/index.ts';
export type { Finding } from './operator/explain.ts';
export type { Letter, LetterFilter, LetterRef } from './operator/dead-letters.ts';
export type { EndpointOverview, Overview, TimerInfo } from './operator/overview.ts';
