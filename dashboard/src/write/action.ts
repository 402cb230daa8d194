import { useRef, useState } from 'preact/hooks';
import { settle } from '../live/aim';
import { explain } from './explain';

export interface Action<Input> {
  isBusy: boolean;
  problem: string | undefined;
  /** Says whether it succeeded. */
  run: (input: Input) => Promise<boolean>;
}

/** `randomUUID` is missing from pages served over plain http. */
export const newKey = (): string => [Date.now(), ...crypto.getRandomValues(new Uint32Array(3))].join('-');

/** Something that a person does. Trying the same input again reuses its key, so a lost reply never does it twice. */
export function useAction<Input = void>(
  done: string,
  act: (input: Input, key: string) => Promise<unknown>,
): Action<Input> {
  const [state, setState] = useState<{ isBusy: boolean; problem?: string }>({ isBusy: false });
  const attempt = useRef<{ input: string; key: string } | undefined>(undefined);

  async function run(input: Input) {
    if (state.isBusy) return false;
    const text = JSON.stringify([input]);
    if (attempt.current?.input !== text) attempt.current = { input: text, key: newKey() };
    setState({ isBusy: true });
    try {
      await act(input, attempt.current.key);
      attempt.current = undefined;
      setState({ isBusy: false });
      settle();
      return true;
    } catch (error) {
      setState({ isBusy: false, problem: explain(error, done) });
      return false;
    }
  }

  return { isBusy: state.isBusy, problem: state.problem, run };
}
