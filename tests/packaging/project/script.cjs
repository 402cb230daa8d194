const sortroom = require('sortroom');
const { nodeHttp } = require('sortroom/node-http');

import('./files.mjs')
  .then(({ withFiles }) => withFiles(sortroom, nodeHttp, JSON.parse(process.env.JOB)))
  .then(console.log);
