export { serveInspector, type Inspector, type InspectorOptions } from './live/server.ts';
export { createOperator, type Operator, type OperatorOptions } from './operator/index.ts';
export type { Finding } from './operator/findings.ts';
export type { Letter, LetterFilter, LetterRef } from './operator/letter.ts';
export type { EndpointOverview, Overview } from './operator/overview.ts';
