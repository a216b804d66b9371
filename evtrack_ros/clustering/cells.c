#include "cells.h"

#include "rotor.h"

/* A faint target lights a few pixels in each window, so support is counted over one to two of
 * these spans; less where noise alone would light more than NOISE_PER_SPAN pixels of a cell. */
#define SPAN_US 50000
#define NOISE_PER_SPAN 0.4f
#define NOISE_MEMORY_US 300000
#define NOISIER 1.3f     /* than the whole sensor, before a tile goes by its own level */
#define MIN_SUPPORT_PX 4 /* a pair or three of hot pixels never suffices */

#define FULL_EVENTS_PER_PX 5 /* more add no weight, so that the brightest rotor does not pull */
#define MAX_EVENTS_PER_PX 40

#define PREFETCH_BYTES 4096
#define EACH_ROW 0x0101010101010101ull

void cells_init(Cells *cells, const Config *config, Arena *arena) {
    int columns = (config->width + CELL_PX - 1) / CELL_PX;
    int rows = (config->height + CELL_PX - 1) / CELL_PX;
    *cells = (Cells){.tile_columns = (columns + 7) / 8,
                     .tile_rows = (rows + 7) / 8,
                     .sensor_cells = columns * rows,
                     .window_us = config->window_us,
                     .noise_sigmas = config->noise_sigmas};
    int tiles = cells->tile_columns * cells->tile_rows;
    cells->all = arena_take(arena, 64 * tiles, sizeof(Cell));
    cells->seen[0] = arena_take(arena, 64 * tiles, sizeof(uint64_t));
    cells->seen[1] = arena_take(arena, 64 * tiles, sizeof(uint64_t));
    cells->touched = arena_take(arena, tiles, sizeof(uint64_t));
    cells->tile_noise = arena_take(arena, tiles, sizeof(float));
}

static uint32_t cell_index(uint32_t tile_columns, uint32_t x, uint32_t y) {
    return (y / TILE_PX * tile_columns + x / TILE_PX) * 64 + y / CELL_PX % 8 * 8 + x / CELL_PX % 8;
}

/* A block of events, worked out as far as can be done in vectors. */
typedef struct {
    uint32_t index[BLOCK_EVENTS];   /* of the cell */
    int32_t place[BLOCK_EVENTS];    /* the pixel's bit in it, and the sign bit for ON */
    uint32_t slot[BLOCK_EVENTS];    /* the bit for Cell.slots */
    uint32_t in_cell[BLOCK_EVENTS]; /* the term for Cell.sums */
} Located;

static void locate(const Cells *cells, const Event *events, size_t count, int64_t opened,
                   Located *out) {
    uint32_t earliest = (uint32_t)MAX(opened, 0), tile_columns = (uint32_t)cells->tile_columns;
    float slots_per_us = (float)SLOTS / (float)cells->window_us;
    for (size_t i = 0; i < count; i++) {
        uint32_t word = position_word(&events[i]), on = word >> 31;
        uint32_t x = word & 0xFFFF, y = word >> 16 & ~ON_BIT;
        int32_t into_us = (int32_t)(MAX(events[i].offset_us, earliest) - (uint32_t)opened);
        uint32_t when = (uint32_t)(int32_t)((float)into_us * slots_per_us) % SLOTS;
        out->index[i] = cell_index(tile_columns, x, y);
        out->place[i] = (int32_t)(y % CELL_PX * 8 + x % CELL_PX + (on << 31));
        out->slot[i] = 1u << (when + on * SLOTS);
        out->in_cell[i] = word & 0x70007;
    }
}

/* Adds up to 64 events to their cells, with no branch that depends on one. Returns a bit for each
 * that is set for a flip, the last event's being the lowest. */
static uint64_t scatter(Cells *cells, const Located *events, size_t first, size_t end) {
    Cell *all = cells->all;
    uint64_t *touched = cells->touched, flipped = 0;
#pragma GCC unroll 4
    for (size_t i = first; i < end; i++) {
        uint32_t index = events->index[i];
        Cell *cell = &all[index];
        uint64_t pixel = 1ull << (events->place[i] & 63), dark = cell->dark;
        uint64_t on = pixel & (uint64_t)(int64_t)(events->place[i] >> 31);
        flipped = 2 * flipped + ((dark & on) != 0);
        cell->dark = (dark | pixel) ^ on;
        cell->lit |= pixel;
        cell->slots |= events->slot[i];
        cell->sums += events->in_cell[i];
        cell->events++;
        touched[index / 64] |= 1ull << index % 64;
    }
    return flipped;
}

HOT_LOOP size_t cells_add(Cells *cells, const Event *events, size_t count, int64_t opened,
                          Flip *flips) {
    Located located;
    locate(cells, events, count, opened, &located);
    size_t flip_count = 0;
    for (size_t first = 0; first < count; first += 64) {
        for (size_t line = 0; line < 64 * sizeof(Event); line += 64)
            __builtin_prefetch((const void *)((uintptr_t)(events + first) + PREFETCH_BYTES + line));
        size_t end = MIN(first + 64, count);
        for (uint64_t rest = scatter(cells, &located, first, end); rest;
             rest ^= 1ull << highest_bit(rest)) {
            size_t i = end - 1 - (size_t)highest_bit(rest);
            flips[flip_count++] = (Flip){events[i], located.index[i]};
        }
    }
    return flip_count;
}

static uint64_t first_columns(int count) { return EACH_ROW * ((1u << count) - 1); }

static uint64_t sideways(uint64_t pixels, int by) {
    return (pixels << by & ~first_columns(by)) | (pixels >> by & first_columns(8 - by));
}

/* The pixels of a cell that are within two of another one in the set. */
static uint64_t neighbourhood(uint64_t pixels) {
    uint64_t beside = sideways(pixels, 1) | sideways(pixels, 2), row = beside | pixels;
    return beside | row << 8 | row << 16 | row >> 8 | row >> 16;
}

static uint64_t lately_lit(const Cells *cells, size_t index) {
    return cells->seen[0][index] | cells->seen[1][index] | cells->all[index].lit;
}

static uint64_t lately_lit_at(const Cells *cells, int x, int y) {
    bool inside = (unsigned)x < (unsigned)cells->tile_columns * TILE_PX &&
                  (unsigned)y < (unsigned)cells->tile_rows * TILE_PX;
    return inside ? lately_lit(cells, cell_index(cells->tile_columns, x, y)) : 0;
}

/* How many pixels fired lately in the 8x8 square around (x, y), which spans four cells. */
static int support_around(const Cells *cells, int x, int y) {
    int left = x - CELL_PX / 2, top = y - CELL_PX / 2, right = left + CELL_PX,
        bottom = top + CELL_PX;
    uint64_t from_right = first_columns(right % CELL_PX);
    uint64_t from_below = (1ull << bottom % CELL_PX * 8) - 1;
    uint64_t upper = (lately_lit_at(cells, left, top) & ~from_right) |
                     (lately_lit_at(cells, right, top) & from_right);
    uint64_t lower = (lately_lit_at(cells, left, bottom) & ~from_right) |
                     (lately_lit_at(cells, right, bottom) & from_right);
    return count_bits((upper & ~from_below) | (lower & from_below));
}

/* Pixels that noise lights in a cell in one window, when it lights this share of the cells. */
static float noise_per_cell(float share) { return share / sqrtf(1.001f - share); }

/* The count of pixels that noise, a Poisson process, is unlikely to reach. */
static int support_needed(const Cells *cells, float share) {
    float windows = (float)(cells->windows_in[0] + cells->windows_in[1] + 1);
    float expected = noise_per_cell(share) * windows;
    return MAX(MIN_SUPPORT_PX, (int)(2.5f + expected + cells->noise_sigmas * sqrtf(expected)));
}

static int sum_of_columns(uint64_t pixels) {
    return count_bits(pixels & EACH_ROW * 0xAA) + 2 * count_bits(pixels & EACH_ROW * 0xCC) +
           4 * count_bits(pixels & EACH_ROW * 0xF0);
}

static int sum_of_rows(uint64_t pixels) {
    return count_bits(pixels & 0xFF00FF00FF00FF00) + 2 * count_bits(pixels & 0xFFFF0000FFFF0000) +
           4 * count_bits(pixels & 0xFFFFFFFF00000000);
}

static Box box_of(uint64_t pixels, int left, int top) {
    uint64_t columns = pixels | pixels >> 32;
    columns |= columns >> 16;
    columns = (columns | columns >> 8) & 0xFF;
    return (Box){left + lowest_bit(columns), top + lowest_bit(pixels) / 8,
                 left + highest_bit(columns), top + highest_bit(pixels) / 8};
}

/* Hands a cell's pixels to the kernel if they have the support. Returns their group. */
static int group_cell(const Cells *cells, Groups *groups, int index, int needed) {
    int left = index / 64 % cells->tile_columns * TILE_PX + index % 8 * CELL_PX;
    int top = index / 64 / cells->tile_columns * TILE_PX + index / 8 % 8 * CELL_PX;
    const Cell *cell = &cells->all[index];
    uint64_t lately = lately_lit(cells, index), pixels = cell->lit & neighbourhood(lately);
    if (!pixels || shows_lamp(cell)) return NO_GROUP;
    int count = count_bits(pixels);
    int sum_x = left * count + sum_of_columns(pixels), sum_y = top * count + sum_of_rows(pixels);
    int x = sum_x / count, y = sum_y / count;
    if (count < needed && support_around(cells, x, y) < needed) return NO_GROUP;

    /* Events give a truer centre than pixels, unless most may come from one hot pixel. */
    int weight = count;
    bool overflowed = MAX(cell->sums & 0xFFFF, cell->sums >> 16) > 7u * cell->events;
    if (count >= MIN_SUPPORT_PX && cell->events > count &&
        cell->events < MAX_EVENTS_PER_PX * count && !overflowed) {
        weight = MIN(cell->events, FULL_EVENTS_PER_PX * count);
        float share = (float)weight / cell->events;
        sum_x = left * weight + (int)(share * (float)(cell->sums & 0xFFFF) + 0.5f);
        sum_y = top * weight + (int)(share * (float)(cell->sums >> 16) + 0.5f);
    }
    uint32_t busy = (uint16_t)(cell->slots | cell->slots >> SLOTS);
    double t_us = (lowest_bit(busy) + highest_bit(busy) + 1) * (0.5 / SLOTS) * cells->window_us;
    Group sample = group_sample(weight, sum_x, sum_y, t_us, box_of(pixels, left, top));
    sample.events = cell->events;
    sample.flips = cell->flips;
    sample.periods = cell->periods;
    sample.pixels = (uint32_t)count;
    return groups_add(groups, &sample, x, y);
}

static void forget_old_pixels(Cells *cells) {
    int windows = ++cells->windows_in[0];
    if (windows * cells->window_us < SPAN_US &&
        (float)windows * noise_per_cell(cells->lit_share) < NOISE_PER_SPAN)
        return;
    uint64_t *oldest = cells->seen[1];
    memset(oldest, 0, (size_t)cells->tile_columns * cells->tile_rows * 64 * sizeof *oldest);
    cells->seen[1] = cells->seen[0];
    cells->seen[0] = oldest;
    cells->windows_in[1] = windows;
    cells->windows_in[0] = 0;
}

/* Empties a tile's cells, grouping those with the support. Returns how many had none. */
static int close_tile(Cells *cells, Groups *groups, int tile, int needed, bool skim,
                      uint32_t *supported) {
    Cell *all = cells->all + tile * 64;
    uint64_t *seen = cells->seen[0] + tile * 64, *older = cells->seen[1] + tile * 64;
    int rejected = count_bits(cells->touched[tile]);
    for (uint64_t rest = cells->touched[tile]; rest; rest &= rest - 1) {
        int at = lowest_bit(rest), group = NO_GROUP;
        Cell *cell = &all[at];
        uint64_t lately = seen[at] |= cell->lit;
        bool dim = !cell->periods & (cell->events < 2 * count_bits(cell->lit) + 2);
        bool promising = 2 * count_bits(lately | older[at]) >= needed; /* most noise is not */
        if (promising & !(skim & dim)) {
            group = group_cell(cells, groups, tile * 64 + at, needed);
            rejected -= group != NO_GROUP;
            *supported += group != NO_GROUP ? cell->events : 0;
            cell->mains -= cell->mains > 0;
        }
        *cell = (Cell){.dark = cell->dark & lately, .mains = cell->mains, .group = (uint16_t)group};
    }
    cells->touched[tile] = 0;
    return rejected;
}

HOT_LOOP uint32_t cells_close(Cells *cells, Groups *groups, const bool *skimmed) {
    int tiles = cells->tile_columns * cells->tile_rows, touched = 0;
    for (int tile = 0; tile < tiles; tile++)
        touched += count_bits(cells->touched[tile]);
    cells->lit_share = (float)touched / (float)cells->sensor_cells;
    float weight = mean_weight(cells->windows_seen++, cells->window_us, NOISE_MEMORY_US);

    uint32_t supported = 0;
    int usually_needed = support_needed(cells, cells->lit_share);
    for (int tile = 0; tile < tiles; tile++) {
        float noise = cells->tile_noise[tile];
        int rejected = 0;
        bool skim = skimmed && skimmed[tile];
        if (cells->touched[tile]) {
            bool noisier = noise > NOISIER * cells->lit_share;
            int needed = noisier ? support_needed(cells, noise) : usually_needed;
            rejected = close_tile(cells, groups, tile, needed, skim, &supported);
        }
        cells->tile_noise[tile] = running_mean(noise, (float)rejected / 64, skim ? 0 : weight);
    }
    forget_old_pixels(cells);
    return supported;
}
