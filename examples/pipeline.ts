// A pipeline in straight-line code: it fans out to researcher.py, asks a person, and returns a file. Kill it anywhere,
// and it goes on where it was. pipeline.py is the same in Python.
//
// With no argument it is the worker, whose agent is `editor`. With one, such as 'tides, eclipses', it orders a report.

import { PostOffice } from 'sortroom';

const DAY_MS = 24 * 60 * 60 * 1000;
const office = new PostOffice({ throws: true });

async function edit(): Promise<void> {
  await office.work(
    async (message, run) => {
      const topics = message.summary.split(',').map((topic) => topic.trim());
      const notes = await Promise.all(topics.map((summary) => run.ask({ to: 'researcher', summary, retries: 3 })));
      const missing = notes.find((note) => note.status !== 'delivered');
      if (missing) throw new Error(`The research is incomplete: ${missing.error ?? missing.status}`);
      const draft = notes.map((note, index) => `## ${topics[index]}\n\n${note.text}\n`).join('\n');

      await run.progress('Waiting for approval');
      // With a key, the person is asked once even if a model words the draft anew on each attempt.
      const approval = await run.ask({ to: 'human', summary: 'Publish this?', body: draft, key: 'approval' });
      if (approval.text !== 'yes') return 'Not published';
      await run.attach(new TextEncoder().encode(draft), { name: 'report.md', type: 'text/markdown' });
      return 'Published';
    },
    // The default lease is 30 s. A short one lets the demo recover quickly.
    { concurrency: 4, leaseMs: 1500 },
  );
}

async function order(summary: string): Promise<void> {
  // No child outlasts its parent's deadline, and the default of one hour would not let a person take a day.
  const outcome = await office.ask({ to: 'editor', summary, deadlineMs: 2 * DAY_MS });
  console.log(outcome.text ?? outcome.error ?? outcome.status);
  for (const file of outcome.attachments ?? []) {
    console.log(`${file.name}:\n${new TextDecoder().decode(await office.download(file.id))}`);
  }
}

const topics = process.argv[2];
await (topics ? order(topics) : edit());
