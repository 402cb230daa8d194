// What an agent wrote, as Markdown, with the plain text one click away.

import { useMemo, useState } from 'preact/hooks';
import { count } from './basics';
import { isPlain, toHtml } from './markdown';

const FOLDED_CHARS = 1500;
const FOLDED_LINES = 30;

interface ProseProps {
  text: string;
  isWhole?: boolean;
  /** It starts as plain text, since Markdown would take the indents and the underscores out of a traceback. */
  isError?: boolean;
}

export function Prose({ text, isWhole = false, isError = false }: ProseProps) {
  const [showsSource, setShowsSource] = useState(isError);
  const [isUnfolded, setIsUnfolded] = useState(isWhole);
  const start = text.slice(0, FOLDED_CHARS).split('\n', FOLDED_LINES).join('\n');
  const shown = isUnfolded ? text : start;
  const [html, hasMarkup] = useMemo(() => {
    const __html = toHtml(shown);
    return [{ __html }, !isPlain(shown, __html)];
  }, [shown]);
  const folds = start !== text;

  function switchForm() {
    setShowsSource(!showsSource);
    if (!showsSource) setIsUnfolded(true);
  }

  return (
    <div class="prose">
      {showsSource && hasMarkup ? (
        <pre dir="auto">{shown}</pre>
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
            <button type="button" class="link more quiet" onClick={switchForm}>
              {showsSource ? 'Formatted' : 'Plain text'}
            </button>
          )}
        </div>
      )}
    </div>
  );
}
