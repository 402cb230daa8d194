// Drives the dashboard as a person would.

/** A tab with a profile of its own. `faults` collects uncaught errors, and `requests` every request it makes. */
export async function openTab(browser, url, options = {}) {
  const page = await browser.newPage(options);
  const [faults, requests] = [[], []];
  page.on('pageerror', (error) => faults.push(error));
  page.on('request', (request) => requests.push(request));
  await page.goto(url);
  return Object.assign(page, { faults, sent: requests });
}

export async function submitToken(page, token, address) {
  if (address) await page.getByLabel('Post office').fill(address);
  await page.getByLabel('Token').fill(token);
  await page.getByLabel('Token').press('Enter');
}

export async function signIn(page, token, address) {
  await submitToken(page, token, address);
  await connection(page, 'Live');
}

export const connection = (page, state) => page.getByRole('status').filter({ hasText: state }).waitFor();

/** Waits until `text` is shown in a page or a part of one. */
export const sees = (within, text) => within.getByText(text).first().waitFor();

export const card = (page, name) => page.getByRole('region', { name });

export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

/** Waits until the table of agents shows this many unacked messages for the agent. */
export function seesUnacked(page, agent, count) {
  const row = page.getByRole('row').filter({ has: page.getByRole('rowheader').getByText(agent, { exact: true }) });
  return row.getByRole('cell', { name: String(count), exact: true }).waitFor();
}
