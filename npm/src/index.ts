export * from './delegation/index.js';
export type { DeliverOptions, Handler, LoopOptions, WorkOptions } from './delegation/loops.js';
export * from './inbox/index.js';
export * from './mailbox.js';
export * from './postoffice/errors.js';
export * from './postoffice/functions.js';
export * from './postoffice/office.js';
export type { Exchange, Fetch, Transport, TransportReply, TransportRequest } from './transport.js';
export type * from './wire.js';
