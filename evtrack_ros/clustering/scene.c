#include "scene.h"

#define TOUCHING_PX 3

/* The clutter map. A crowd is a weighted count of the pieces in and around a tile. */
#define CLUTTER_MEMORY_US 1500000
#define BORDER 2 /* empty tiles around it */
#define PIECE_PX 24
#define NEIGHBOUR_WEIGHT 0.7f
#define CROWDED 5.0f /* neighbours are no longer taken for parts of one thing */
#define THICKET 7.0f /* no single dim piece can be followed */
#define SKIMMED 9.0f /* surely a thicket, so its pieces are counted only now and then */
#define RECOUNT_WINDOWS 5

/* A disturbance is this much beyond twice the usual. */
#define BUMP_TILES 12     /* that hold pieces */
#define FLASH_SHARE 0.15f /* of the cells, lit */

void scene_init(Scene *scene, const Config *config, Arena *arena) {
    int columns = (config->width + TILE_PX - 1) / TILE_PX + 2 * BORDER;
    int rows = (config->height + TILE_PX - 1) / TILE_PX + 2 * BORDER;
    *scene = (Scene){.columns = columns,
                     .count = columns * rows,
                     .window_us = config->window_us,
                     .gap_px = config->merge_gap_px};
    scene->pieces_now = arena_take(arena, scene->count, sizeof(float));
    scene->pieces_usual = arena_take(arena, scene->count, sizeof(float));
    scene->crowd = arena_take(arena, scene->count, sizeof(float));
    scene->skimmed = arena_take(arena, scene->count, sizeof(bool));
}

/* Rotors flip their pixels and quick, dark things fire them repeatedly. Foliage does neither. */
static bool is_spinning(const Group *group) { return group->periods * 8 >= group->pixels; }

static bool is_vivid(const Group *group) {
    return is_spinning(group) || (group->pixels >= 8 && group->events * 2 >= group->pixels * 5);
}

/* Two dim things that are more than specks, and do not blink, are more likely two than one. */
static bool is_solid(const Group *group) {
    return group->pixels >= 20 && group->flips * 12 < group->pixels && !is_vivid(group);
}

bool is_clutter(const Group *group) { return group->crowd >= THICKET && !is_vivid(group); }

static int size_of(Box box) { return MAX(box.right - box.left, box.bottom - box.top) + 1; }

/* Empty pixels between two boxes; negative when they overlap. */
static int gap_between(Box a, Box b) {
    return MAX(MAX(a.left - b.right, b.left - a.right), MAX(a.top - b.bottom, b.top - a.bottom)) -
           1;
}

typedef bool Rule(const Scene *scene, const Group *a, const Group *b);

static bool touch(const Scene *scene, const Group *a, const Group *b) {
    (void)scene;
    return gap_between(a->box, b->box) <= TOUCHING_PX && is_vivid(a) == is_vivid(b) &&
           is_spinning(a) == is_spinning(b);
}

/* A drone's rotors lie up to about their own width apart, with nothing to see between them. */
static int reach_of(const Scene *scene, const Group *group) {
    return is_spinning(group) ? MAX(2 * scene->gap_px, size_of(group->box)) : scene->gap_px;
}

static bool belong_together(const Scene *scene, const Group *a, const Group *b) {
    int reach = MIN(reach_of(scene, a), reach_of(scene, b));
    if (is_solid(a) && is_solid(b)) reach = MIN(reach, TOUCHING_PX + 1);
    if (gap_between(a->box, b->box) > reach) return false;
    if ((is_spinning(a) && is_spinning(b)) || MAX(a->crowd, b->crowd) < CROWDED) return true;
    /* In foliage a body joins its rotors or its other half, but a mass of leaves must not. */
    uint32_t body_pixels = MAX(is_spinning(a) ? 0 : a->pixels, is_spinning(b) ? 0 : b->pixels);
    return is_vivid(a) && is_vivid(b) && gap_between(a->box, b->box) <= 0 &&
           body_pixels < 2 * MIN(a->pixels, b->pixels);
}

/* Merges every pair of whole groups that meets the rule as they now are. */
static inline void merge_pairs(const Scene *scene, Groups *groups, Rule *rule, bool far) {
    Group *all = groups->all;
    uint16_t entered[groups->count + 1];
    int count = 0;
    grid_clear(groups);
    for (int id = 0; id < groups->count; id++) {
        if (all[id].parent != id || (far && is_clutter(&all[id]))) continue;
        Box around = box_grown(all[id].box, 1 + (far ? reach_of(scene, &all[id]) : TOUCHING_PX));
        for (int word = 0; word * 64 < id; word++) {
            for (uint64_t near = grid_near(groups, around, word); near; near &= near - 1) {
                int other = word * 64 + lowest_bit(near);
                if (rule(scene, &all[id], &all[other])) {
                    int a = groups_root(groups, id), b = groups_root(groups, other);
                    all[MAX(a, b)].parent = (uint16_t)MIN(a, b);
                }
            }
        }
        grid_enter(groups, id, all[id].box);
        entered[count++] = (uint16_t)id;
    }
    for (int i = 0; i < count; i++) {
        int root = groups_root(groups, entered[i]);
        if (root != entered[i]) group_absorb(&all[root], &all[entered[i]]);
    }
}

/* Counts the pieces in each tile, and returns how many tiles hold one. Rotors are no clutter, and
 * leaves that have run together count for several. */
static int count_pieces(Scene *scene, Groups *groups) {
    int spread = 0;
    memset(scene->pieces_now, 0, (size_t)scene->count * sizeof(float));
    for (int id = 0; id < groups->count; id++) {
        Group *group = &groups->all[id];
        if (group->parent != id || is_spinning(group)) continue;
        Box box = group->box;
        int column = (box.left + box.right) / 2 / TILE_PX,
            row = (box.top + box.bottom) / 2 / TILE_PX;
        float *pieces = &scene->pieces_now[(row + BORDER) * scene->columns + column + BORDER];
        spread += *pieces == 0;
        group->pieces =
            is_vivid(group) ? 0.5f : CLAMP((float)size_of(box) / PIECE_PX, 1, MAX_PIECES);
        *pieces += group->pieces;
    }
    return spread;
}

static void blur(const float *from, float *to, int count, int step) {
    for (int tile = step; tile < count - step; tile++)
        to[tile] = from[tile] + NEIGHBOUR_WEIGHT * (from[tile - step] + from[tile + step]);
}

/* Foliage is remembered through a lull, and a gust counts before it is remembered. */
static void map_crowds(Scene *scene, float weight) {
    float *now = scene->pieces_now, *usual = scene->pieces_usual, *crowd = scene->crowd;
    for (int tile = 0; tile < scene->count; tile++) {
        usual[tile] = running_mean(usual[tile], now[tile], weight);
        crowd[tile] = MAX(usual[tile], 0.5f * now[tile]);
    }
    blur(crowd, now, scene->count, 1);
    blur(now, crowd, scene->count, scene->columns);
}

/* Interpolates between the middles of the four nearest tiles. */
static float crowd_at(const Scene *scene, Box box) {
    int x = (box.left + box.right + (2 * BORDER - 1) * TILE_PX) / 2;
    int y = (box.top + box.bottom + (2 * BORDER - 1) * TILE_PX) / 2;
    const float *upper = scene->crowd + y / TILE_PX * scene->columns + x / TILE_PX;
    const float *lower = upper + scene->columns;
    float across = (float)(x % TILE_PX) / TILE_PX, down = (float)(y % TILE_PX) / TILE_PX;
    return (1 - down) * (upper[0] + across * (upper[1] - upper[0])) +
           down * (lower[0] + across * (lower[1] - lower[0]));
}

/* The leaves of a thicket are dropped anyway, so they are grouped and counted only now and then.
 * In between, its tiles are taken to hold their usual pieces. Returns how many tiles that was. */
static int skim_thickets(Scene *scene) {
    bool skims_next = scene->windows_seen % RECOUNT_WINDOWS, *skimmed = scene->skimmed;
    int filled = 0, rows = scene->count / scene->columns;
    for (int row = BORDER; row < rows - BORDER; row++) {
        for (int column = BORDER; column < scene->columns - BORDER; column++, skimmed++) {
            int tile = row * scene->columns + column;
            if (*skimmed) {
                filled += scene->pieces_now[tile] == 0 && scene->pieces_usual[tile] > 0.5f;
                scene->pieces_now[tile] = scene->pieces_usual[tile];
            }
            *skimmed = skims_next & (scene->crowd[tile] > SKIMMED);
        }
    }
    return filled;
}

HOT_LOOP void scene_merge(Scene *scene, Groups *groups, float lit_share) {
    float weight = mean_weight(scene->windows_seen++, scene->window_us, CLUTTER_MEMORY_US);
    merge_pairs(scene, groups, touch, false);
    float spread = (float)count_pieces(scene, groups);
    spread += (float)skim_thickets(scene);
    scene->usual_spread = running_mean(scene->usual_spread, spread, weight);
    scene->usual_lit_share = running_mean(scene->usual_lit_share, lit_share, weight);
    scene->disturbed = spread > 2 * scene->usual_spread + BUMP_TILES ||
                       lit_share > 2 * scene->usual_lit_share + FLASH_SHARE;
    map_crowds(scene, scene->disturbed ? 0 : weight);
    for (int id = 0; id < groups->count; id++)
        if (groups->all[id].parent == id)
            groups->all[id].crowd = crowd_at(scene, groups->all[id].box);
    merge_pairs(scene, groups, belong_together, true);
}
