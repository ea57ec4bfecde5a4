export { toJson } from './config.ts';
export { toMermaid } from './mermaid.ts';
export type { ChartOptions, DiagramOptions } from './options.ts';
export { toSvg } from './picture.ts';
export { toStately } from './stately.ts';
