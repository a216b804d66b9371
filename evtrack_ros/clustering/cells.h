/* The noise filter. Events are gathered in cells of 8x8 pixels, one bit a pixel, and at the end of
 * a window the cells that stand out from the noise go to the grouping kernel.
 *
 * Evidence is counted in distinct pixels, never in events, so a hot pixel is worth one pixel. */
#ifndef EVTRACK_CELLS_H
#define EVTRACK_CELLS_H

#include "groups.h"

#define SLOTS 16 /* equal parts of a window */
#define CELL_PX 8
#define TILE_PX 64 /* 8x8 cells, which share a noise level */

typedef struct {
    uint64_t lit;   /* pixels that fired in this window */
    uint64_t dark;  /* pixels whose latest event was a recent OFF */
    uint32_t slots; /* when it fired: OFF events in the low half, ON in the high */
    uint32_t sums;  /* of its events' columns in the low half, and rows in the high */
    uint16_t events;
    uint16_t flips; /* OFF followed by ON at one pixel */
    uint8_t periods; /* flips that came a rotor's period after the one before */
    uint8_t mains;   /* evidence that it shows a lamp */
    uint16_t group;
} Cell;

typedef struct {
    Cell *all;         /* with a border of empty cells, so that every cell has neighbours */
    uint64_t *seen[2]; /* for each cell, the pixels that fired lately, and those before that */
    uint64_t *touched; /* for each tile, its cells that fired in this window */
    float *tile_noise; /* for each tile, the share of its cells that noise lights in a window */
    int columns, count, tile_columns, tile_rows, sensor_cells, window_us;
    int windows_in[2]; /* how many windows each part of `seen` holds */
    int64_t windows_seen;
    float noise_sigmas;
    float lit_share; /* of all cells, in the latest window */
} Cells;

void cells_init(Cells *cells, const Config *config, Arena *arena);

/* Groups the cells that are neither noise nor lamps, and returns how many events they hold. */
uint32_t cells_close(Cells *cells, Groups *groups);

static inline size_t cell_index(const Cells *cells, uint32_t x, uint32_t y)
{
    return (y / CELL_PX + 1) * (uint32_t)cells->columns + x / CELL_PX + 1;
}

/* Returns whether the event is a flip. No branch depends on the event. */
static inline bool cells_add(const Cells *cells, uint32_t x, uint32_t y, uint32_t on, uint32_t slot)
{
    Cell *cell = &cells->all[cell_index(cells, x, y)];
    uint32_t place = y % CELL_PX * 8 + x % CELL_PX;
    uint64_t pixel = 1ull << place, dark = cell->dark;
    cell->lit |= pixel;
    cell->dark = (dark | pixel) ^ (uint64_t)on << place;
    cell->slots |= 1u << (slot + on * SLOTS);
    cell->sums += (x | y << 16) & 0x70007;
    cell->events++;
    cells->touched[y / TILE_PX * (uint32_t)cells->tile_columns + x / TILE_PX] |=
        1ull << (y / CELL_PX % 8 * 8 + x / CELL_PX % 8);
    return dark >> place & on;
}

#endif
