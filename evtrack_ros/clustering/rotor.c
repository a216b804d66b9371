#include "rotor.h"

#define TABLE_BITS 15
#define TICK_US 4 /* 18 bits of these wrap after a second, far beyond any period */
#define TICK_MASK 0x3FFFFu
#define MAX_PERIODS 6144 /* in one window */

#define ENOUGH_PERIODS 192 /* of one detection */

#define SHORTEST_PERIOD_US 600
#define LONGEST_PERIOD_US 14000

/* Flight shortens the periods on one side of a rotor and stretches them on the other, by up to
 * about this much. A missed blade doubles one, which lies outside. */
#define STEADY_LOW 0.62f
#define STEADY_HIGH 1.5f

/* Whole numbers of blades must fit more closely, or chance would find them everywhere. */
#define WHOLE_TOLERANCE 0.25f
#define MAX_MISSED 3

#define MAINS_TOLERANCE_US 500
#define MAINS_STEP 3
#define MAINS_LIMIT 48

void rotors_init(Rotors *rotors, const Config *config, Arena *arena) {
    rotors->last_flip = arena_take(arena, 1 << TABLE_BITS, sizeof(uint32_t));
    rotors->periods = arena_take(arena, MAX_PERIODS + 1, sizeof(Period));
    rotors->beats = arena_take(arena, config->max_groups + 1, sizeof(Beat));
    rotors->count = 0;
}

static bool is_mains_period(int period_us) {
    return (abs(period_us - 1000000 / 100) < MAINS_TOLERANCE_US) |
           (abs(period_us - 1000000 / 120) < MAINS_TOLERANCE_US);
}

HOT_LOOP void rotors_add_flips(Rotors *rotors, Cells *cells, const Flip *flips, size_t count,
                               int64_t start_us) {
    int periods = rotors->count;
    uint32_t timed = rotors->timed, skip_mask = rotors->skip_mask;
    for (const Flip *flip = flips; flip < flips + count; flip++) {
        uint32_t x = flip->event.x, y = flip->event.y_on & ~ON_BIT;
        uint32_t hash = x * 0xC13FA9A9u + y * 0x91E10DA5u; /* spreads a patch of pixels evenly */
        uint64_t t_us = (uint64_t)(start_us + flip->event.offset_us);
        uint32_t tick = (uint32_t)(t_us / TICK_US) & TICK_MASK;
        uint32_t *entry = &rotors->last_flip[hash >> (32 - TABLE_BITS)];
        uint32_t before = *entry, now = (hash << TABLE_BITS & ~TICK_MASK) | tick;
        *entry = now;

        int period_us = (int)((now - before) & TICK_MASK) * TICK_US;
        bool valid = ((now ^ before) <= TICK_MASK) & (period_us >= SHORTEST_PERIOD_US) &
                     (period_us <= LONGEST_PERIOD_US);
        Cell *cell = &cells->all[flip->cell];
        int mains = cell->mains + valid * (is_mains_period(period_us) * 2 - 1) * MAINS_STEP;
        cell->mains = (uint8_t)CLAMP(mains, 0, MAINS_LIMIT);
        cell->flips++;
        cell->periods += valid & (cell->periods < UINT8_MAX);
        rotors->periods[periods] =
            (Period){flip->cell, (uint32_t)t_us, (uint16_t)period_us, NO_GROUP};
        timed += valid;
        periods += valid & !(timed & skip_mask) & (periods < MAX_PERIODS);
    }
    rotors->count = periods;
    rotors->timed = timed;
}

/* A cosine in eight steps. */
static const float WAVE[8] = {1, 0.7071f, 0, -0.7071f, -1, -0.7071f, 0, 0.7071f};

/* Keeping one in (mask + 1) of `count` leaves at most `room`. */
static uint32_t skip_mask_for(uint32_t count, uint32_t room) {
    return count > room ? (2u << highest_bit(count / room)) - 1 : 0;
}

/* Keeps, of each detection's periods, an even sample of about ENOUGH_PERIODS at most. */
static Period *take_samples(Rotors *rotors, const Cells *cells, const Groups *groups, Beat *beats,
                            int count) {
    for (int id = 0; id < groups->count; id++) {
        const Group *group = &groups->all[id];
        if (group->parent == id && group->detection != NO_GROUP)
            beats[group->detection].skip_mask =
                skip_mask_for(group->periods / (rotors->skip_mask + 1), ENOUGH_PERIODS);
    }
    beats[count].skip_mask = UINT32_MAX; /* for the periods of no detection */
    Period *kept = rotors->periods;
    for (int i = 0; i < rotors->count; i++) {
        Period period = rotors->periods[i];
        int group = cells->all[period.cell].group;
        period.detection =
            (uint16_t)(group == NO_GROUP ? count : MIN(groups->all[group].detection, count));
        *kept = period;
        kept += !(++beats[period.detection].all & beats[period.detection].skip_mask);
    }
    return kept;
}

/* Sets each beat's rate to the mean of 1 / period, over those below `up_to` times its present one.
 */
static void estimate_rates(Beat *beats, int count, const Period *first, const Period *end,
                           float up_to) {
    for (int i = 0; i < count; i++)
        beats[i].fit = (Fit){0};
    for (const Period *period = first; period < end; period++) {
        Beat *beat = &beats[period->detection];
        bool shorter = period->period_us * beat->rate_per_us < up_to;
        beat->fit.steady += shorter;
        beat->fit.sum += shorter / (float)period->period_us;
    }
    for (int i = 0; i < count; i++) {
        beats[i].rate_per_us = beats[i].fit.sum / (float)MAX(beats[i].fit.steady, 1);
        beats[i].fit = (Fit){0};
    }
}

/* Gathers the periods that fit each beat: as single blades, or as any whole number of them. */
static void fit_periods(Beat *beats, const Period *first, const Period *end, bool with_misses) {
    for (const Period *period = first; period < end; period++) {
        Beat *beat = &beats[period->detection];
        float ratio = period->period_us * beat->rate_per_us;
        float blades = with_misses ? CLAMP((float)(int)(ratio + 0.5f), 1, MAX_MISSED + 1) : 1;
        bool fits = with_misses ? fabsf(ratio - blades) <= WHOLE_TOLERANCE
                                : ratio >= STEADY_LOW && ratio <= STEADY_HIGH;
        if (!fits) continue;
        int step =
            (int)(8 * beat->rate_per_us * (float)(int32_t)(period->ended_us - first->ended_us));
        beat->fit.phase_x += WAVE[step & 7];
        beat->fit.phase_y += WAVE[(step + 6) & 7];
        beat->fit.sum += period->period_us / blades;
        beat->fit.steady++;
    }
}

/* Whether blades are being missed: many flips come too late to give a period at all. */
static bool is_sparse(const Detection *detection) {
    return detection->periods >= 6 && 3 * detection->periods < 2 * detection->flips;
}

/* Synchrony is the squared length of the mean phase vector, less what chance gives. */
static void report(const Beat *beat, Detection *detection) {
    Fit fit = beat->fit;
    float n = (float)fit.steady,
          length_squared = fit.phase_x * fit.phase_x + fit.phase_y * fit.phase_y;
    detection->steady_periods = fit.steady * detection->periods / MAX(beat->sampled, 1);
    detection->period_us = fit.sum / MAX(n, 1);
    detection->synchrony = n > 1 ? (length_squared - n) / (n * (n - 1)) : 0;
}

/* The mean rate, which missed blades hardly move, says roughly where the period lies. A sparse
 * rotor misses most blades, so its shortest periods are tried as the unit too. */
void rotors_close(Rotors *rotors, const Cells *cells, const Groups *groups, Detection *detections,
                  int count) {
    Beat *beats = memset(rotors->beats, 0, (size_t)(count + 1) * sizeof(Beat));
    Period *first = rotors->periods, *end = take_samples(rotors, cells, groups, beats, count);
    estimate_rates(beats, count, first, end, 1); /* of all, as there is no rate yet */
    fit_periods(beats, first, end, false);
    for (int i = 0; i < count; i++) {
        beats[i].sampled = beats[i].all / (beats[i].skip_mask + 1);
        detections[i].periods = beats[i].all * (rotors->skip_mask + 1);
        report(&beats[i], &detections[i]);
        beats[i].to_beat = MAX(beats[i].fit.steady, 3 * beats[i].sampled / 4 + 1);
    }

    Period *sparse_end = first;
    for (const Period *period = first; period < end; period++) {
        *sparse_end = *period;
        sparse_end += is_sparse(&detections[period->detection]);
    }
    estimate_rates(beats, count, first, sparse_end, 1);
    estimate_rates(beats, count, first, sparse_end, 1 + WHOLE_TOLERANCE);
    fit_periods(beats, first, sparse_end, true);
    for (int i = 0; i < count; i++)
        if (beats[i].fit.steady >= beats[i].to_beat) report(&beats[i], &detections[i]);

    rotors->skip_mask = skip_mask_for(rotors->timed, MAX_PERIODS * 3 / 4);
    rotors->count = rotors->timed = 0;
}
