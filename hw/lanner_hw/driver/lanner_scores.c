/* The scores in a whole result packet. */
#include "lanner_access.h"

/* A node in `model_nodes`, before the class of each of its outputs. A stage of 0 ends the table. */
enum { NODE_STAGE, NODE_FIRST_OF_GROUP, NODE_OUTPUTS, NODE_CLASSES };

static lanner_status require_scores(const uint32_t *packet, size_t words) {
    uint16_t label;
    if (!words) return LANNER_BAD_VALUE;
    TRY(lanner_decode_result(packet[0], &label));
    return packet[0] & MASK(RESULT__REPEATED) ? LANNER_NO_SCORES : LANNER_OK;
}

static const uint16_t *find_node(const uint16_t *node, uint32_t stage) {
    for (; node[NODE_STAGE]; node += NODE_CLASSES + node[NODE_OUTPUTS])
        if (node[NODE_STAGE] == stage) return node;
    return NULL;
}

/* A node's scores stand before its checksum. Read from the end, none can pass for a checksum. */
lanner_status lanner_class_scores(const lanner_device *device, const uint32_t *packet, size_t words,
                                  const uint16_t *nodes, int32_t *scores, size_t classes) {
    if (device->core == LANNER_SAPPHIRE) return LANNER_WRONG_CORE;
    for (size_t k = 0; k < classes; ++k) scores[k] = LANNER_NO_SCORE;
    TRY(require_scores(packet, words));
    if (device->core == LANNER_SYSTEM && !(packet[0] & KEPT_FRAME)) return LANNER_NO_SCORES;
    while (--words) {
        const uint16_t *const node = find_node(nodes, packet[words] >> STAGE_SHIFT);
        if (!node) continue;
        if (node[NODE_OUTPUTS] >= words) break;
        words -= node[NODE_OUTPUTS];
        for (size_t k = 0; k < node[NODE_OUTPUTS]; ++k) {
            const uint16_t label = node[NODE_CLASSES + k];
            const int32_t score = (int16_t)packet[words + k];
            if (label < classes && score > scores[label]) scores[label] = score;
        }
        if (node[NODE_FIRST_OF_GROUP]) return LANNER_OK;
    }
    return LANNER_BAD_VALUE;
}

lanner_status lanner_object_scores(const lanner_device *device, const uint32_t *packet,
                                   size_t words, uint32_t *fired, int32_t *scores, size_t objects) {
    const size_t start = device->core == LANNER_SYSTEM; /* A system's own first word. */
    const size_t first_score = start + (objects > 1 ? FIRST_OBJECT_SCORE : BEST_SCORE);
    if (device->core == LANNER_NEUE) return LANNER_WRONG_CORE;
    TRY(require_scores(packet, words));
    if (first_score + objects > words) return LANNER_BAD_VALUE;
    *fired = objects > 1 ? packet[start + FIRED_OBJECTS] : FIELD(packet[start], RESULT__LABEL) != 0;
    for (size_t k = 0; k < objects; ++k) scores[k] = (int32_t)packet[first_score + k];
    return LANNER_OK;
}
