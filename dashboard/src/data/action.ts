import { useRef, useState } from 'preact/hooks';
import type { PostOfficeError } from 'sortroom';
import { reply } from './session';

type Write<Input> = (input: Input & { idempotency_key: string }) => Promise<object | PostOfficeError>;

export interface Action<Input> {
  isBusy: boolean;
  error: string | undefined;
  run: (input: Input) => Promise<void>;
}

/** A write that a person makes. Trying the same input again reuses its key, so a lost reply never sends it twice. */
export function useAction<Input extends object>(write: Write<Input>, onDone: () => void): Action<Input> {
  const [state, setState] = useState<{ isBusy: boolean; error?: string }>({ isBusy: false });
  const attempt = useRef<{ input: string; key: string } | undefined>(undefined);

  async function run(input: Input) {
    if (state.isBusy) return;
    const text = JSON.stringify(input);
    if (attempt.current?.input !== text) {
      // `randomUUID` is missing from pages served over plain http.
      attempt.current = { input: text, key: crypto.getRandomValues(new Uint32Array(4)).join('-') };
    }
    setState({ isBusy: true });
    try {
      await reply(write({ ...input, idempotency_key: attempt.current.key }));
      attempt.current = undefined;
      setState({ isBusy: false });
      onDone();
    } catch (error) {
      setState({ isBusy: false, error: (error as Error).message });
    }
  }

  return { isBusy: state.isBusy, error: state.error, run };
}
