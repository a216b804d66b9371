#include "rotor.h"

#define TABLE_BITS 15
#define TICK_US 4 /* 18 bits of these wrap after a second, far beyond any period */
#define TICK_MASK 0x3FFFFu
#define MAX_PERIODS 8192 /* in one window; more add nothing */

#define SHORTEST_PERIOD_US 600
#define LONGEST_PERIOD_US 14000

/* Flight shortens the periods on one side of a rotor and stretches them on the other, by up to
 * about this much. A missed blade doubles one, which lies outside. */
#define STEADY_LOW 0.62f
#define STEADY_HIGH 1.5f

#define MAINS_TOLERANCE_US 300
#define MAINS_STEP 3
#define MAINS_LIMIT 48

void rotors_init(Rotors *rotors, Arena *arena)
{
    rotors->last_flip = arena_take(arena, 1 << TABLE_BITS, sizeof(uint32_t));
    rotors->periods = arena_take(arena, MAX_PERIODS + 1, sizeof(Period));
    rotors->count = 0;
}

static bool is_mains_period(int period_us)
{
    return (abs(period_us - 1000000 / 100) < MAINS_TOLERANCE_US) |
           (abs(period_us - 1000000 / 120) < MAINS_TOLERANCE_US);
}

void rotors_add_flips(Rotors *rotors, Cells *cells, const Event *flips, size_t count, int64_t start_us)
{
    int periods = rotors->count;
    for (const Event *flip = flips; flip < flips + count; flip++) {
        uint32_t x = flip->x, y = flip->y_on & ~ON_BIT;
        uint32_t hash = x * 0xC13FA9A9u + y * 0x91E10DA5u; /* spreads a patch of pixels evenly */
        uint32_t tick = (uint32_t)((uint64_t)(start_us + flip->offset_us) / TICK_US) & TICK_MASK;
        uint32_t *entry = &rotors->last_flip[hash >> (32 - TABLE_BITS)];
        uint32_t before = *entry, now = (hash << TABLE_BITS & ~TICK_MASK) | tick;
        *entry = now;

        int period_us = (int)((now - before) & TICK_MASK) * TICK_US;
        bool valid = ((now ^ before) <= TICK_MASK) & (period_us >= SHORTEST_PERIOD_US) &
                     (period_us <= LONGEST_PERIOD_US);
        size_t index = cell_index(cells, x, y);
        Cell *cell = &cells->all[index];
        int mains = cell->mains + valid * (is_mains_period(period_us) * 2 - 1) * MAINS_STEP;
        cell->mains = (uint16_t)MIN(MAX(mains, 0), MAINS_LIMIT);
        cell->flips++;
        rotors->periods[periods] = (Period){(uint32_t)index, (uint16_t)period_us, NO_GROUP};
        periods += valid & (periods < MAX_PERIODS);
    }
    rotors->count = periods;
}

/* The harmonic mean, which missed blades hardly move, says roughly where the period lies. The
 * plain mean of the periods near it is the estimate. */
void rotors_close(Rotors *rotors, const Cells *cells, Groups *groups, Detection *detections, int count)
{
    Period *first = rotors->periods, *end = first + rotors->count;
    float sum_of_rates[count + 1];
    memset(sum_of_rates, 0, sizeof sum_of_rates);
    for (Period *period = first; period < end; period++) {
        int group = cells->all[period->cell].group;
        if (group != NO_GROUP)
            period->detection = groups->all[groups_root(groups, group)].detection;
        if (period->detection != NO_GROUP) {
            detections[period->detection].periods++;
            sum_of_rates[period->detection] += 1.0f / period->period_us;
        }
    }
    for (const Period *period = first; period < end; period++) {
        if (period->detection == NO_GROUP)
            continue;
        Detection *detection = &detections[period->detection];
        float ratio = period->period_us * sum_of_rates[period->detection] / (float)detection->periods;
        bool steady = (ratio > STEADY_LOW) & (ratio < STEADY_HIGH);
        detection->steady_periods += steady;
        detection->period_us += (float)(steady * period->period_us);
    }
    for (Detection *detection = detections; detection < detections + count; detection++)
        detection->period_us /= (float)MAX(detection->steady_periods, 1);
    rotors->count = 0;
}
