import type { Attachment } from 'sortroom';
import { useSession } from '../data/session';
import { useAction } from '../write/action';
import { Problem } from './basics';

/** Long enough for the browser to have begun saving it. */
const LINK_LIFETIME_MS = 30_000;

export function size(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function Clip() {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d="m20 11-8.5 8.5a5 5 0 0 1-7-7L13 4a3.3 3.3 0 0 1 4.7 4.7l-8.4 8.4a1.7 1.7 0 0 1-2.4-2.4L14.5 7" />
    </svg>
  );
}

/** A file is only ever saved, whatever its type, so that none can run as part of this page. */
export function Files({ files = [] }: { files?: Attachment[] }) {
  const { office } = useSession();
  const save = useAction('downloaded', async ({ id, name }: Attachment) => {
    const bytes = (await office.download(id)) as Uint8Array<ArrayBuffer>;
    const href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
    Object.assign(document.createElement('a'), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), LINK_LIFETIME_MS);
  });
  return files.length === 0 ? null : (
    <div class="line">
      {files.map((file) => (
        <button key={file.id} type="button" class="chip" aria-busy={save.isBusy} onClick={() => save.run(file)}>
          <Clip />
          <span class="unseen">Download</span> <bdi>{file.name}</bdi> <span class="quiet size">{size(file.size)}</span>
        </button>
      ))}
      <Problem>{save.problem}</Problem>
    </div>
  );
}
