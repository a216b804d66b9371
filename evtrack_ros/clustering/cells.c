#include "cells.h"

#include "rotor.h"

/* A faint target lights a few pixels in each window, so support is counted over one to two of
 * these spans; less where noise alone would light more than NOISE_PER_SPAN pixels of a cell. */
#define SPAN_US 50000
#define NOISE_PER_SPAN 0.4f
#define NOISE_MEMORY_US 300000
#define MIN_SUPPORT_PX 4 /* a pair or three of hot pixels never suffices */

#define FULL_EVENTS_PER_PX 5 /* more add no weight, so that the brightest rotor does not pull */
#define MAX_EVENTS_PER_PX 40

#define EACH_ROW 0x0101010101010101ull

void cells_init(Cells *cells, const Config *config, Arena *arena)
{
    int columns = (config->width + CELL_PX - 1) / CELL_PX;
    int rows = (config->height + CELL_PX - 1) / CELL_PX;
    *cells = (Cells){.columns = columns + 1, .count = (columns + 1) * (rows + 2) + 1,
                     .tile_columns = (columns + 7) / 8, .tile_rows = (rows + 7) / 8,
                     .sensor_cells = columns * rows, .window_us = config->window_us,
                     .noise_sigmas = config->noise_sigmas};
    int tiles = cells->tile_columns * cells->tile_rows;
    cells->all = arena_take(arena, cells->count, sizeof(Cell));
    cells->seen[0] = arena_take(arena, cells->count, sizeof(uint64_t));
    cells->seen[1] = arena_take(arena, cells->count, sizeof(uint64_t));
    cells->touched = arena_take(arena, tiles, sizeof(uint64_t));
    cells->tile_noise = arena_take(arena, tiles, sizeof(float));
}

static uint64_t first_columns(int count) { return EACH_ROW * ((1u << count) - 1); }

static uint64_t sideways(uint64_t pixels, int by)
{
    return (pixels << by & ~first_columns(by)) | (pixels >> by & first_columns(8 - by));
}

/* The pixels of a cell that are within two of another one in the set. */
static uint64_t neighbourhood(uint64_t pixels)
{
    uint64_t beside = sideways(pixels, 1) | sideways(pixels, 2), row = beside | pixels;
    return beside | row << 8 | row << 16 | row >> 8 | row >> 16;
}

static uint64_t lately_lit(const Cells *cells, size_t index)
{
    return cells->seen[0][index] | cells->seen[1][index] | cells->all[index].lit;
}

/* How many pixels fired lately in the 8x8 square around (x, y), which spans four cells. */
static int support_around(const Cells *cells, int x, int y)
{
    int left = x + CELL_PX / 2, top = y + CELL_PX / 2; /* counted from the border's corner */
    size_t first = (size_t)(top / CELL_PX * cells->columns + left / CELL_PX);
    size_t below = first + (size_t)cells->columns;
    uint64_t from_right = first_columns(left % CELL_PX);
    uint64_t from_below = (1ull << top % CELL_PX * 8) - 1;
    uint64_t upper = (lately_lit(cells, first) & ~from_right) | (lately_lit(cells, first + 1) & from_right);
    uint64_t lower = (lately_lit(cells, below) & ~from_right) | (lately_lit(cells, below + 1) & from_right);
    return count_bits((upper & ~from_below) | (lower & from_below));
}

/* Pixels that noise lights in a cell in one window, when it lights this share of the cells. */
static float noise_per_cell(float share) { return share / sqrtf(1.001f - share); }

/* The count of pixels that noise, a Poisson process, is unlikely to reach. */
static int support_needed(const Cells *cells, float share)
{
    float windows = (float)(cells->windows_in[0] + cells->windows_in[1] + 1);
    float expected = noise_per_cell(share) * windows;
    return MAX(MIN_SUPPORT_PX, (int)(2.5f + expected + cells->noise_sigmas * sqrtf(expected)));
}

static int sum_of_columns(uint64_t pixels)
{
    return count_bits(pixels & EACH_ROW * 0xAA) + 2 * count_bits(pixels & EACH_ROW * 0xCC) +
           4 * count_bits(pixels & EACH_ROW * 0xF0);
}

static int sum_of_rows(uint64_t pixels)
{
    return count_bits(pixels & 0xFF00FF00FF00FF00) + 2 * count_bits(pixels & 0xFFFF0000FFFF0000) +
           4 * count_bits(pixels & 0xFFFFFFFF00000000);
}

static Box box_of(uint64_t pixels, int left, int top)
{
    uint64_t columns = pixels | pixels >> 32;
    columns |= columns >> 16;
    columns = (columns | columns >> 8) & 0xFF;
    return (Box){left + lowest_bit(columns), top + lowest_bit(pixels) / 8,
                 left + highest_bit(columns), top + highest_bit(pixels) / 8};
}

/* Hands a cell's pixels to the kernel if they have the support. Returns their group. */
static int group_cell(const Cells *cells, Groups *groups, int left, int top, int needed)
{
    size_t index = cell_index(cells, (uint32_t)left, (uint32_t)top);
    const Cell *cell = &cells->all[index];
    uint64_t lately = lately_lit(cells, index), pixels = cell->lit & neighbourhood(lately);
    if (!pixels || shows_lamp(cell))
        return NO_GROUP;
    int count = count_bits(pixels);
    int sum_x = left * count + sum_of_columns(pixels), sum_y = top * count + sum_of_rows(pixels);
    int x = sum_x / count, y = sum_y / count;
    if (count < needed && support_around(cells, x, y) < needed)
        return NO_GROUP;

    /* Events give a truer centre than pixels, unless most may come from one hot pixel. */
    int weight = count;
    if (count >= MIN_SUPPORT_PX && cell->events > count && cell->events < MAX_EVENTS_PER_PX * count) {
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

static void forget_old_pixels(Cells *cells)
{
    int windows = ++cells->windows_in[0];
    if (windows * cells->window_us < SPAN_US &&
        (float)windows * noise_per_cell(cells->lit_share) < NOISE_PER_SPAN)
        return;
    uint64_t *oldest = cells->seen[1];
    memset(oldest, 0, (size_t)cells->count * sizeof *oldest);
    cells->seen[1] = cells->seen[0];
    cells->seen[0] = oldest;
    cells->windows_in[1] = windows;
    cells->windows_in[0] = 0;
}

uint32_t cells_close(Cells *cells, Groups *groups)
{
    int tiles = cells->tile_columns * cells->tile_rows, touched = 0;
    for (int tile = 0; tile < tiles; tile++)
        touched += count_bits(cells->touched[tile]);
    cells->lit_share = (float)touched / (float)cells->sensor_cells;
    float weight = mean_weight(cells->windows_seen++, cells->window_us, NOISE_MEMORY_US);

    uint32_t supported = 0;
    for (int tile = 0; tile < tiles; tile++) {
        int tile_left = tile % cells->tile_columns * TILE_PX;
        int tile_top = tile / cells->tile_columns * TILE_PX;
        int needed = support_needed(cells, MAX(cells->lit_share, cells->tile_noise[tile]));
        int rejected = 0;
        for (uint64_t rest = cells->touched[tile]; rest; rest &= rest - 1) {
            int left = tile_left + lowest_bit(rest) % 8 * CELL_PX;
            int top = tile_top + lowest_bit(rest) / 8 * CELL_PX;
            size_t index = cell_index(cells, (uint32_t)left, (uint32_t)top);
            Cell *cell = &cells->all[index];
            int group = group_cell(cells, groups, left, top, needed);
            rejected += group == NO_GROUP;
            supported += group == NO_GROUP ? 0 : cell->events;
            cells->seen[0][index] |= cell->lit;
            *cell = (Cell){.dark = cell->dark & cells->seen[0][index], .group = (uint16_t)group,
                           .mains = (uint8_t)(cell->mains - (cell->mains > 0))};
        }
        cells->touched[tile] = 0;
        cells->tile_noise[tile] += weight * ((float)rejected / 64 - cells->tile_noise[tile]);
    }
    forget_old_pixels(cells);
    return supported;
}
