/* A snapshot as a recording of one tick, whose frames all have names. */
#ifndef OUTPUT_SNAPSHOT_H
#define OUTPUT_SNAPSHOT_H

#include "report/analysis/ranking/snapshot.h"

#include <stdio.h>

void write_snapshot(FILE *out, const struct snapshot *snapshot);

#endif
