/* Rotor evidence. Each passing blade flips a pixel from OFF to ON once, so the time between a
 * pixel's flips is the blade-pass period. The same times give away lamps on mains power. */
#ifndef EVTRACK_ROTOR_H
#define EVTRACK_ROTOR_H

#include "cells.h"

#define LAMP_EVIDENCE 8

typedef struct {
    uint32_t cell;
    uint32_t ended_us; /* on a clock that wraps */
    uint16_t period_us;
    uint16_t detection;
} Period;

/* Sums over the periods that fit a rate. */
typedef struct {
    uint32_t steady;
    float sum, phase_x, phase_y;
} Fit;

/* One detection's periods, of which one in (skip_mask + 1) is sampled. */
typedef struct {
    uint32_t all, sampled, skip_mask;
    float rate_per_us;
    Fit fit;
    uint32_t to_beat; /* the periods that a fit with misses must explain */
} Beat;

typedef struct {
    uint32_t *last_flip; /* a hash table: part of the pixel's hash, then the time */
    Period *periods;     /* of this window */
    Beat *beats;         /* for each detection */
    int count;
    uint32_t timed;     /* periods in this window, kept or not */
    uint32_t skip_mask; /* thins them evenly when the window before had too many */
} Rotors;

void rotors_init(Rotors *rotors, const Config *config, Arena *arena);
void rotors_add_flips(Rotors *rotors, Cells *cells, const Flip *flips, size_t count,
                      int64_t start_us);

/* Fills in the period fields of the window's detections, which every group must point to. */
void rotors_close(Rotors *rotors, const Cells *cells, const Groups *groups, Detection *detections,
                  int count);

/* A lamp brightens and dims as a whole. A rotor that happens to turn at the mains rate covers one
 * pixel as it uncovers another, so ON and OFF come at once. */
static inline bool shows_lamp(const Cell *cell) {
    uint32_t on = cell->slots >> SLOTS, off = (uint16_t)cell->slots;
    return cell->mains >= LAMP_EVIDENCE && 3 * count_bits(on & off) < count_bits(on | off);
}

#endif
