import * as sortroom from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { withFiles } from '../../files.mjs';

export async function POST(request) {
  return new Response(await withFiles(sortroom, nodeHttp, await request.json()));
}
