/* The noise filter. Events are gathered in cells of 8x8 pixels, one bit a pixel, and at the end of
 * a window the cells that stand out from the noise go to the grouping kernel.
 *
 * Support is counted in distinct pixels, never in events, so a hot pixel is worth one pixel. */
#ifndef EVTRACK_CELLS_H
#define EVTRACK_CELLS_H

#include "groups.h"

#define BLOCK_EVENTS 256 /* taken at a time: enough to vectorise, few enough for the L1 cache */
#define SLOTS 16         /* equal parts of a window */
#define CELL_PX 8
#define TILE_PX 64 /* 8x8 cells, which lie together in memory and share a noise level */

typedef struct {
    uint64_t lit;   /* pixels that fired in this window */
    uint64_t dark;  /* pixels whose latest event was a recent OFF */
    uint32_t slots; /* when it fired: OFF events in the low half, ON in the high */
    uint32_t sums;  /* of its events' columns in the low half, and rows in the high */
    uint16_t events;
    uint16_t flips;  /* OFF followed by ON at one pixel */
    uint8_t periods; /* flips that came a rotor's period after the one before */
    uint8_t mains;   /* evidence that it shows a lamp */
    uint16_t group;
} Cell;

typedef struct {
    Event event;
    uint32_t cell;
} Flip;

typedef struct {
    Cell *all;
    uint64_t *seen[2]; /* for each cell, the pixels that fired lately, and those before that */
    uint64_t *touched; /* for each tile, its cells that fired in this window */
    float *tile_noise; /* for each tile, the share of its cells that noise lights in a window */
    int tile_columns, tile_rows, sensor_cells, window_us;
    int windows_in[2]; /* how many windows each part of `seen` holds */
    int64_t windows_seen;
    float noise_sigmas;
    float lit_share; /* of all cells, in the latest window */
} Cells;

void cells_init(Cells *cells, const Config *config, Arena *arena);

/* Takes a block of events that lie on the sensor and before the window's end. `opened` is the
 * window's start as an offset. Returns how many of them were flips. */
size_t cells_add(Cells *cells, const Event *events, size_t count, int64_t opened, Flip *flips);

/* Groups the cells that are neither noise nor lamps, and returns how many events they hold. In the
 * tiles that `skimmed` marks, if it is given, dim cells are left out too. */
uint32_t cells_close(Cells *cells, Groups *groups, const bool *skimmed);

#endif
