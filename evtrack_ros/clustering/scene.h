/* Turns a window's groups into whole objects: merges the parts of one, remembers where the scene
 * is crowded with clutter, and notices when all of it fires at once. */
#ifndef EVTRACK_SCENE_H
#define EVTRACK_SCENE_H

#include "cells.h"

#define MAX_PIECES 4 /* that one group counts for */

typedef struct {
    float *pieces_now, *pieces_usual; /* in each tile */
    float *crowd;                     /* in and around each tile */
    bool *skimmed; /* for each sensor tile: leave its leaves out of the next window */
    int columns, count, window_us, gap_px;
    int64_t windows_seen;
    float usual_spread, usual_lit_share;
    bool disturbed;
} Scene;

void scene_init(Scene *scene, const Config *config, Arena *arena);
void scene_merge(Scene *scene, Groups *groups, float lit_share);
bool is_clutter(const Group *group);

/* A group's crowd without its own pieces, of which about this share is found at its middle. */
static inline float others_around(const Group *group) {
    return MAX(group->crowd - 0.85f * MIN(group->pieces, MAX_PIECES), 0);
}

#endif
