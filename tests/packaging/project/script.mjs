import process from 'node:process';
import * as sortroom from 'sortroom';
import { nodeHttp } from 'sortroom/node-http';
import { withFiles } from './files.mjs';

withFiles(sortroom, nodeHttp, JSON.parse(process.env.JOB)).then(console.log);
