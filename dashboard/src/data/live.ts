// Keeps a page's data fresh. It polls, because a read, an ack or an agent going quiet wakes no waiting read.

import { useEffect, useRef, useState } from 'preact/hooks';
import { Failure } from './session';
import { now } from './time';

const POLL_MS = 1000;
/** A frozen server gives no error until the request times out, which takes much longer than this. */
const LATE_MS = 2000;

export interface Live<T> {
  /** The last good result, which stays while the post office is down. Undefined until there is one. */
  data?: T;
  loadedAt?: number;
  /** The next result is overdue. */
  isLate?: boolean;
  error?: Error;
  refresh: () => void;
}

export function useLive<T>(load: () => Promise<T>, onTokenRefused: () => void): Live<T> {
  const [state, setState] = useState<Omit<Live<T>, 'refresh'>>({});
  const refresh = useRef(() => {});

  useEffect(() => {
    let isStopped = false;
    let isLoading = false;
    let isWanted = false;

    async function loadOnce() {
      const late = setTimeout(() => isStopped || setState((before) => ({ ...before, isLate: true })), LATE_MS);
      try {
        const data = await load();
        if (!isStopped) setState({ data, loadedAt: now() });
      } catch (error) {
        if (isStopped) return;
        if (error instanceof Failure && error.detail.code === 'HQ_UNAUTHORIZED') onTokenRefused();
        else setState((before) => ({ ...before, error: error as Error }));
      } finally {
        clearTimeout(late);
      }
    }

    // One load at a time: a slow server gets no pile of requests, and no old reply overtakes a new one.
    async function poll() {
      isWanted = true;
      if (isLoading) return;
      isLoading = true;
      while (isWanted && !isStopped) {
        isWanted = false;
        await loadOnce();
      }
      isLoading = false;
    }

    const pollIfVisible = () => document.hidden || poll();
    const timer = setInterval(pollIfVisible, POLL_MS);
    document.addEventListener('visibilitychange', pollIfVisible);
    refresh.current = poll;
    poll();
    return () => {
      isStopped = true;
      clearInterval(timer);
      document.removeEventListener('visibilitychange', pollIfVisible);
    };
  }, [load, onTokenRefused]);

  return { ...state, refresh: () => refresh.current() };
}
