// Moves the clock of stepped_clock.c, where that is loaded.
const { existsSync } = require('node:fs');

exports.step = (milliseconds) => existsSync(`clock+${milliseconds}`);
