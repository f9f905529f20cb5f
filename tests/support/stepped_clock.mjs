// Variables for programs whose recordings must not depend on the machine's speed, and which are not
// ours to link. See tests/programs/stepped_clock.c.
import { compile, library } from './harness.mjs';

// The command adds the real time since a recording's start to a process that still runs, and `run` to
// one that it saw end. With a start in 2065 there is none to add.
export const FUTURE = 3e9;

const build = (start) => compile('tests/programs/stepped_clock.c', ['-shared', '-fPIC', '-Wl,-z,initfirst', `-DCLOCK_START=${start}L`]);

export const steppedClock = (start = FUTURE) => ({ LD_PRELOAD: `${library} ${build(start)}` });

// For a process that is attached to later.
export const steppedClockAlone = () => ({ LD_PRELOAD: build(FUTURE) });

// Every descendant is brief by this one. It is in the past, so that their files count as just written.
export const stillClock = () => steppedClock(1.7e9);
