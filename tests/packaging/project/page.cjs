require('./show.mjs').show(require('sortroom'));
