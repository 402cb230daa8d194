import { sendAndRead } from './call.mjs';

/** Does the job in the page's address, and shows the result. */
export async function show(sortroom) {
  const output = document.createElement('output');
  output.textContent = await sendAndRead(sortroom, Object.fromEntries(new URLSearchParams(location.search)));
  document.body.append(output);
}
