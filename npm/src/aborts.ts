// One listener for each signal, however many calls and iterators share it. Node warns of a leak past ten.

const watched = new WeakMap<AbortSignal, Set<() => void>>();

function tell(this: AbortSignal): void {
  for (const onAbort of watched.get(this) ?? []) onAbort();
}

export function watchSignal(signal: AbortSignal, onAbort: () => void): void {
  const watchers = watched.get(signal) ?? new Set();
  if (watchers.size === 0) signal.addEventListener('abort', tell);
  watched.set(signal, watchers.add(onAbort));
}

export function unwatchSignal(signal: AbortSignal, onAbort: () => void): void {
  const watchers = watched.get(signal);
  if (watchers?.delete(onAbort) && watchers.size === 0) signal.removeEventListener('abort', tell);
}
