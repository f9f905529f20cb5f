// A module with nothing but a factory, so that the factory's context is its outermost.
module.exports = (text) => () => text;
