import * as sortroom from 'sortroom';
import { sendAndRead } from '../../call.mjs';

export async function POST(request) {
  return new Response(await sendAndRead(sortroom, await request.json()));
}
