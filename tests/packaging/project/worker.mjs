import * as sortroom from 'sortroom';
import { sendAndRead } from './call.mjs';

export default { fetch: async (request) => new Response(await sendAndRead(sortroom, await request.json())) };
