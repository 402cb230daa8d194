// What an agent wrote, as Markdown, with the plain text one click away.

import { useMemo, useState } from 'preact/hooks';
import { count } from './basics';
import { isPlain, toHtml } from './markdown';

const FOLDED_CHARS = 1500;
const FOLDED_LINES = 30;

export function Prose({ text, isWhole = false }: { text: string; isWhole?: boolean }) {
  const [showsSource, setShowsSource] = useState(false);
  const [isUnfolded, setIsUnfolded] = useState(isWhole);
  const start = text.slice(0, FOLDED_CHARS).split('\n', FOLDED_LINES).join('\n');
  const shown = isUnfolded || showsSource ? text : start;
  const [html, hasMarkup] = useMemo(() => {
    const __html = toHtml(shown);
    return [{ __html }, !isPlain(shown, __html)];
  }, [shown]);
  const folds = start !== text && !showsSource;
  return (
    <div class="prose">
      {showsSource ? (
        <pre dir="auto">{text}</pre>
      ) : (
        <div class={shown === text ? 'markdown' : 'markdown folded'} dir="auto" dangerouslySetInnerHTML={html} />
      )}
      {(folds || hasMarkup) && (
        <div class="line">
          {folds && (
            <button type="button" class="link more" onClick={() => setIsUnfolded(!isUnfolded)}>
              {isUnfolded ? 'Show less' : `Show all ${count(text.length, 'character')}`}
            </button>
          )}
          {hasMarkup && (
            <button type="button" class="link more quiet" onClick={() => setShowsSource(!showsSource)}>
              {showsSource ? 'Formatted' : 'Plain text'}
            </button>
          )}
        </div>
      )}
    </div>
  );
}
