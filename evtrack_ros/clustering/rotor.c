#include "rotor.h"

#define TABLE_BITS 15
#define TICK_US 4 /* 18 bits of these wrap after a second, far beyond any period */
#define TICK_MASK 0x3FFFFu
#define MAX_PERIODS 6144 /* in one window; more add nothing */

#define SHORTEST_PERIOD_US 600
#define LONGEST_PERIOD_US 14000

/* Flight shortens the periods on one side of a rotor and stretches them on the other, by up to
 * about this much. A missed blade doubles one, which lies outside. */
#define STEADY_LOW 0.62f
#define STEADY_HIGH 1.5f

#define MAINS_TOLERANCE_US 500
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
        uint64_t t_us = (uint64_t)(start_us + flip->offset_us);
        uint32_t tick = (uint32_t)(t_us / TICK_US) & TICK_MASK;
        uint32_t *entry = &rotors->last_flip[hash >> (32 - TABLE_BITS)];
        uint32_t before = *entry, now = (hash << TABLE_BITS & ~TICK_MASK) | tick;
        *entry = now;

        int period_us = (int)((now - before) & TICK_MASK) * TICK_US;
        bool valid = ((now ^ before) <= TICK_MASK) & (period_us >= SHORTEST_PERIOD_US) &
                     (period_us <= LONGEST_PERIOD_US);
        size_t index = cell_index(cells, x, y);
        Cell *cell = &cells->all[index];
        int mains = cell->mains + valid * (is_mains_period(period_us) * 2 - 1) * MAINS_STEP;
        cell->mains = (uint8_t)MIN(MAX(mains, 0), MAINS_LIMIT);
        cell->flips++;
        cell->periods += valid & (cell->periods < UINT8_MAX);
        rotors->periods[periods] = (Period){(uint32_t)index, (uint32_t)t_us, (uint16_t)period_us, NO_GROUP};
        periods += valid & (periods < MAX_PERIODS);
    }
    rotors->count = periods;
}

typedef struct {
    float rate_per_us; /* the mean of 1 / period, which missed blades hardly move */
    float phase_x, phase_y;
} Beat;

/* A cosine in eight steps. */
static const float WAVE[8] = {1, 0.7071f, 0, -0.7071f, -1, -0.7071f, 0, 0.7071f};

/* The beat says roughly where the period lies, and the mean of the periods near it is the estimate.
 * Synchrony is the squared length of their mean phase vector, less what chance gives. */
void rotors_close(Rotors *rotors, const Cells *cells, Groups *groups, Detection *detections, int count)
{
    Period *first = rotors->periods, *end = first + rotors->count;
    Beat beats[count + 1];
    memset(beats, 0, sizeof beats);
    for (Period *period = first; period < end; period++) {
        int group = cells->all[period->cell].group;
        if (group != NO_GROUP)
            period->detection = groups->all[groups_root(groups, group)].detection;
        if (period->detection != NO_GROUP) {
            detections[period->detection].periods++;
            beats[period->detection].rate_per_us += 1.0f / period->period_us;
        }
    }
    for (int i = 0; i < count; i++)
        beats[i].rate_per_us /= (float)MAX(detections[i].periods, 1);
    for (const Period *period = first; period < end; period++) {
        if (period->detection == NO_GROUP)
            continue;
        Detection *detection = &detections[period->detection];
        Beat *beat = &beats[period->detection];
        float ratio = period->period_us * beat->rate_per_us;
        if (ratio < STEADY_LOW || ratio > STEADY_HIGH)
            continue;
        int step = (int)(8 * beat->rate_per_us * (float)(int32_t)(period->ended_us - first->ended_us));
        beat->phase_x += WAVE[step & 7];
        beat->phase_y += WAVE[(step + 6) & 7];
        detection->steady_periods++;
        detection->period_us += period->period_us;
    }
    for (int i = 0; i < count; i++) {
        float n = (float)detections[i].steady_periods;
        float length_squared = beats[i].phase_x * beats[i].phase_x + beats[i].phase_y * beats[i].phase_y;
        detections[i].period_us /= MAX(n, 1);
        detections[i].synchrony = n > 1 ? (length_squared - n) / (n * (n - 1)) : 0;
    }
    rotors->count = 0;
}
