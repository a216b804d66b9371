#include "scene.h"

#define TOUCHING_PX 3
#define CLUTTER_MEMORY_US 1500000
#define CROWDED 6.0f  /* dim pieces nearby: neighbours are no longer taken for parts of one thing */
#define THICKET 12.0f /* dim pieces nearby: no single one of them can be followed */

void scene_init(Scene *scene, const Config *config, Arena *arena)
{
    int columns = (config->width + TILE_PX - 1) / TILE_PX + 2;
    int rows = (config->height + TILE_PX - 1) / TILE_PX + 2;
    *scene = (Scene){.columns = columns, .count = columns * rows, .window_us = config->window_us,
                     .gap_px = config->merge_gap_px};
    scene->pieces_now = arena_take(arena, scene->count, sizeof(float));
    scene->pieces_usual = arena_take(arena, scene->count, sizeof(float));
}

/* Rotors flip their pixels and quick, dark things fire them repeatedly. Foliage does neither. */
static bool is_spinning(const Group *group) { return group->flips >= 3 && group->flips * 3 >= group->weight; }

static bool is_vivid(const Group *group)
{
    return is_spinning(group) || (group->weight >= 8 && group->events * 2 >= group->weight * 5);
}

bool is_clutter(const Group *group) { return group->crowd >= THICKET && !is_vivid(group); }

static int size_of(Box box) { return MAX(box.right - box.left, box.bottom - box.top) + 1; }

/* Empty pixels between two boxes; negative when they overlap. */
static int gap_between(Box a, Box b)
{
    return MAX(MAX(a.left - b.right, b.left - a.right), MAX(a.top - b.bottom, b.top - a.bottom)) - 1;
}

typedef bool Rule(const Scene *scene, const Group *a, const Group *b);

static bool touch(const Scene *scene, const Group *a, const Group *b)
{
    (void)scene;
    return gap_between(a->box, b->box) <= TOUCHING_PX && is_vivid(a) == is_vivid(b);
}

/* A drone's rotors lie up to about their own width apart, with nothing to see between them. */
static int reach_of(const Scene *scene, const Group *group)
{
    return MAX(scene->gap_px, is_spinning(group) ? size_of(group->box) : 0);
}

static bool belong_together(const Scene *scene, const Group *a, const Group *b)
{
    if (gap_between(a->box, b->box) > MIN(reach_of(scene, a), reach_of(scene, b)))
        return false;
    return (is_vivid(a) && is_vivid(b)) || MAX(a->crowd, b->crowd) < CROWDED;
}

/* Merges every pair of whole groups that meets the rule as they now are. */
static inline void merge_pairs(const Scene *scene, Groups *groups, Rule *rule, bool far)
{
    Group *all = groups->all;
    uint16_t entered[groups->count + 1];
    int count = 0;
    grid_clear(groups);
    for (int id = 0; id < groups->count; id++) {
        if (all[id].parent != id || (far && is_clutter(&all[id])))
            continue;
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
        if (root != entered[i])
            group_absorb(&all[root], &all[entered[i]]);
    }
}

/* Adds up a map over the two tiles' width around a place. */
static float sum_around(const Scene *scene, const float *map, int x, int y)
{
    float across = (float)(x % TILE_PX) / TILE_PX, down = (float)(y % TILE_PX) / TILE_PX, rows[3];
    for (int i = 0; i < 3; i++) {
        const float *row = map + (y / TILE_PX + i) * scene->columns + x / TILE_PX;
        rows[i] = (1 - across) * row[0] + row[1] + across * row[2];
    }
    return (1 - down) * rows[0] + rows[1] + down * rows[2];
}

/* Gives each whole group its crowd, and returns how many tiles hold a dim piece. */
static int measure_crowds(Scene *scene, Groups *groups, float weight)
{
    memset(scene->pieces_now, 0, (size_t)scene->count * sizeof(float));
    for (int id = 0; id < groups->count; id++) {
        const Group *group = &groups->all[id];
        int x = (group->box.left + group->box.right) / 2, y = (group->box.top + group->box.bottom) / 2;
        if (group->parent == id && !is_vivid(group))
            scene->pieces_now[(y / TILE_PX + 1) * scene->columns + x / TILE_PX + 1]++;
    }
    int spread = 0;
    for (int tile = 0; tile < scene->count; tile++) {
        spread += scene->pieces_now[tile] > 0;
        scene->pieces_usual[tile] += weight * (scene->pieces_now[tile] - scene->pieces_usual[tile]);
    }
    for (int id = 0; id < groups->count; id++) {
        Group *group = &groups->all[id];
        if (group->parent != id)
            continue;
        int x = (group->box.left + group->box.right) / 2, y = (group->box.top + group->box.bottom) / 2;
        float now = sum_around(scene, scene->pieces_now, x, y);
        float usual = sum_around(scene, scene->pieces_usual, x, y);
        group->crowd = MAX(0.5f * now, usual);
    }
    return spread;
}

void scene_merge(Scene *scene, Groups *groups, float lit_share)
{
    float weight = mean_weight(scene->windows_seen++, scene->window_us, CLUTTER_MEMORY_US);
    merge_pairs(scene, groups, touch, false);
    float spread = (float)measure_crowds(scene, groups, weight);
    merge_pairs(scene, groups, belong_together, true);

    scene->usual_spread += weight * (spread - scene->usual_spread);
    scene->usual_lit_share += weight * (lit_share - scene->usual_lit_share);
    scene->disturbed = spread > 2 * scene->usual_spread + 12 || lit_share > 2 * scene->usual_lit_share + 0.15f;
}
