/* Small tools that the core's stages share. Include it first. */
#ifndef EVTRACK_COMMON_H
#define EVTRACK_COMMON_H

/* Arm has vectors and bit counting as standard. On x86 the per-event loops are also built for newer
 * processors, and the loader picks. */
#if defined(__x86_64__) && __GNUC__ >= 12
#define HOT_LOOP __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define HOT_LOOP
#endif

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

/* What is declared from here on stays inside the library, so that it can be inlined. */
#pragma GCC visibility push(hidden)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

static inline int count_bits(uint64_t bits) { return __builtin_popcountll(bits); }
static inline int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
static inline int highest_bit(uint64_t bits) { return 63 - __builtin_clzll(bits); }

/* The weight of a new value in a running mean over memory_us: a plain mean at first. */
static inline float mean_weight(int64_t windows_seen, int window_us, int memory_us) {
    return MAX(1.0f / (float)(windows_seen + 1), MIN(1.0f, (float)window_us / (float)memory_us));
}

/* Cuts off at zero, since the denormal numbers that a mean would decay to are slow. */
static inline float running_mean(float mean, float value, float weight) {
    mean += weight * (value - mean);
    return mean < 1e-6f ? 0 : mean;
}

/* An event's x and y_on as one little-endian word, which compilers vectorise well. */
static inline uint32_t position_word(const Event *event) {
    uint32_t word;
    memcpy(&word, (const char *)event + offsetof(Event, x), sizeof word);
    return word;
}

/* Hands out zeroed parts of one allocation. With no base it only adds up their sizes. */
typedef struct {
    char *base;
    size_t used;
} Arena;

static inline void *arena_take(Arena *arena, size_t count, size_t size) {
    enum { CACHE_LINE = 64 };
    size_t at = arena->used;
    arena->used += (count * size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return arena->base ? arena->base + at : NULL;
}

#endif
