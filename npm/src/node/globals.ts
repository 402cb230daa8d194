// Stands in for these globals in the CommonJS build, since Jest's jsdom environment takes them away.

export { TextDecoder, TextEncoder } from 'node:util';
