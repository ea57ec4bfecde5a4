export { toJson } from './config.ts';
export { toMermaid } from './mermaid.ts';
export { toSvg } from './picture.ts';
export { toStately } from './stately.ts';
