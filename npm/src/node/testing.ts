// `sortroom/testing`.

/// <reference lib="esnext.disposable" preserve="true" />

import { PostOffice, type PostOfficeOptions } from '../index.js';
import { ServerProcess } from './server-process.js';

export interface LocalOptions {
  /** The SQLite file that mail is kept in. Default: a temporary one, which is deleted at the end. */
  db?: string | undefined;
}

export interface TokenOptions {
  org?: string | undefined;
  /** Default: read and write. */
  scopes?: readonly string[] | undefined;
  /** Reads all of the organisation's mail. */
  observer?: boolean | undefined;
}

export type LocalClientOptions<Throws extends boolean = false> = TokenOptions &
  Omit<PostOfficeOptions<Throws>, 'url' | 'token' | 'agent'>;

/** The real server, on a free port of this machine. It is a child process, which ends with this one. */
export class LocalPostOffice {
  private constructor(
    private readonly server: ServerProcess,
    readonly url: string,
  ) {}

  static async start({ db }: LocalOptions = {}): Promise<LocalPostOffice> {
    const server = new ServerProcess(db);
    return new LocalPostOffice(server, await server.url());
  }

  /** A new token for the agent, which is created if it is new. */
  async token(name: string, { org, scopes = [], observer = false }: TokenOptions = {}): Promise<string> {
    return this.server.issueToken({ agent: name, org, scopes, observer });
  }

  /** A client for the agent, which is created if it is new. */
  async client<Throws extends boolean = false>(
    name: string,
    { org, scopes, observer, ...options }: LocalClientOptions<Throws> = {},
  ): Promise<PostOffice<Throws>> {
    const token = await this.token(name, { org, scopes, observer });
    return new PostOffice<Throws>({ ...options, url: this.url, token });
  }

  /** Finishes the calls under way and stops. */
  close(): Promise<void> {
    return this.server.stop();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
