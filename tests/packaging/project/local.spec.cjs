const { LocalPostOffice } = require('sortroom/testing');

test('starts a post office', async () => {
  const local = await LocalPostOffice.start();
  expect((await (await local.client('ada')).agentsList()).self).toBe('ada');
  await local.close();
}, 60_000);
