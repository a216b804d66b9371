/* Prophesee's EVT 2.0, 2.1 and 3.0: streams of words whose top four bits give their type.
 * Words of other types (triggers, vendor data, padding) are skipped wherever they stand. */
#include "decoders.h"

enum { EVT2_ON = 1, EVT2_TIME_HIGH = 8 };
enum {
    EVT3_ROW = 0,
    EVT3_EVENT = 2,
    EVT3_VECTOR_BASE = 3,
    EVT3_MASK_12 = 4,
    EVT3_MASK_8 = 5,
    EVT3_TIME_LOW = 6,
    EVT3_TIME_HIGH = 8,
};

/* Follow a time-high word of a clock that wraps after `bits`. Returns false, so that the word is
 * read again in the next call, where it leaps or leaves the range of this call's offsets. */
static inline bool follow_high(Decoder *d, uint64_t word_us, int bits) {
    int64_t step_us = (int64_t)((word_us - d->high_us) << (64 - bits)) >> (64 - bits);
    if (!(d->seen & SEEN_HIGH) || step_us > d->max_step_us || -step_us > d->max_step_us) {
        d->leap_us = (int64_t)word_us;
        return false;
    }
    uint64_t high_us = d->high_us + (uint64_t)step_us;
    if (high_us - d->start_us - MARGIN_US / 2 > MARGIN_US) return false;
    d->high_us = high_us;
    return true;
}

static inline uint32_t high_offset(const Decoder *d) { return (uint32_t)(d->high_us - d->start_us); }

DECODER(evt2) {
    d->start_us = d->high_us - MARGIN_US;
    uint32_t high = high_offset(d), timed = d->seen & SEEN_HIGH;
    size_t words = size / 4 < room ? size / 4 : room, n = 0, i;
    for (i = 0; i < words; i++) {
        uint32_t word = load32(data + 4 * i), type = word >> 28;
        if (type == EVT2_TIME_HIGH) {
            if (!follow_high(d, (uint64_t)(word & 0xFFFFFFF) << 6, 34)) break;
            high = high_offset(d);
        }
        store(out + n, high + (word >> 22 & 63), word >> 11 & 0x7FF, word & 0x7FF, type);
        n += (type <= EVT2_ON) & timed;
    }
    d->count = n;
    return 4 * i;
}

/* EVT 2.1 is an EVT 2.0 word and a mask of 32 columns; `head` says which half comes first. */
static size_t evt21(Decoder *d, const uint8_t *data, size_t size, Event *out, size_t room, int head) {
    d->start_us = d->high_us - MARGIN_US;
    size_t n = 0, at;
    for (at = 0; at + 8 <= size && n + WORD_EVENTS <= room; at += 8) {
        uint32_t word = load32(data + at + head), type = word >> 28;
        if (type == EVT2_TIME_HIGH && !follow_high(d, (uint64_t)(word & 0xFFFFFFF) << 6, 34)) break;
        if (type > EVT2_ON || !(d->seen & SEEN_HIGH)) continue;
        uint32_t offset = high_offset(d) + (word >> 22 & 63), x = word >> 11 & 0x7FF;
        for (uint32_t mask = load32(data + at + 4 - head); mask; mask &= mask - 1)
            store(out + n++, offset, x + lowest_bit(mask), word & 0x7FF, type);
    }
    d->count = n;
    return at;
}

DECODER(evt21) { return evt21(d, data, size, out, room, 4); }
DECODER(evt21_legacy) { return evt21(d, data, size, out, room, 0); }

/* Rows, single events and low times alternate at random, so they are handled without a branch:
 * every word writes an event, and only an event word keeps it. */
DECODER(evt3) {
    const uint32_t placed = SEEN_HIGH | SEEN_LOW | SEEN_ROW;
    const uint32_t branching = 1 << EVT3_VECTOR_BASE | 1 << EVT3_MASK_12 | 1 << EVT3_MASK_8 |
                               1 << EVT3_TIME_HIGH;
    d->start_us = d->high_us - MARGIN_US;
    uint32_t high = high_offset(d), low = d->low_us, row = d->line;
    uint32_t kept_type = 16, watched = 0xFFFF; /* until events can be placed in time and space */
    size_t n = 0, at;
    for (at = 0; at + 2 <= size && n + WORD_EVENTS <= room; at += 2) {
        uint32_t word = load16(data + at), type = word >> 12, value = word & 0xFFF;
        if (__builtin_expect(watched >> type & 1, 0)) {
            if (kept_type != EVT3_EVENT) {
                if ((d->seen & placed) == placed) kept_type = EVT3_EVENT, watched = branching;
                if (type == EVT3_ROW) d->seen |= SEEN_ROW;
                if (type == EVT3_TIME_LOW && d->seen & SEEN_HIGH) d->seen |= SEEN_LOW;
            }
            if (type == EVT3_MASK_12 || type == EVT3_MASK_8) {
                uint32_t x = d->vector & 0xFFFF, on = d->vector >> 31;
                uint32_t mask = type == EVT3_MASK_8 ? value & 0xFF : value;
                if (kept_type != EVT3_EVENT || !(d->seen & SEEN_VECTOR)) mask = 0;
                for (; mask; mask &= mask - 1)
                    store(out + n++, high + low, x + lowest_bit(mask), row, on);
                if (x < 0x8000) d->vector += type == EVT3_MASK_8 ? 8 : 12;
            } else if (type == EVT3_VECTOR_BASE) {
                d->vector = (value & 0x7FF) | value >> 11 << 31;
                d->seen |= SEEN_VECTOR;
            } else if (type == EVT3_TIME_HIGH) {
                if (!follow_high(d, value << 12, 24)) break;
                if (high != high_offset(d)) low = 0; /* sensors also repeat the word */
                high = high_offset(d);
            }
        }
        row = type == EVT3_ROW ? value & 0x7FF : row;
        low = type == EVT3_TIME_LOW ? value : low;
        store(out + n, high + low, value & 0x7FF, row, value >> 11);
        n += type == kept_type;
    }
    d->low_us = low, d->line = row, d->count = n;
    return at;
}
