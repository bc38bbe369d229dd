/* Letting the core sleep, and the host too. */
#include "lanner_access.h"

#define LABELS_PER_PAGE 32u

lanner_status lanner_set_power_saving(const lanner_device *device, bool on) {
    TRY(require_part(device, MASK(PARTS__POWER_DOMAINS)));
    return put(device, PART(power.enable), on);
}

lanner_status lanner_watch(const lanner_device *device, const uint16_t *labels, size_t count,
                           bool on_change) {
    const uint32_t page = count ? labels[0] / LABELS_PER_PAGE : 0;
    uint32_t chosen = 0, options, events;
    for (size_t k = 0; k < count; ++k) {
        if (labels[k] / LABELS_PER_PAGE != page) return LANNER_BAD_VALUE;
        chosen |= (uint32_t)1 << labels[k] % LABELS_PER_PAGE;
    }
    TRY(require_part(device, WATCHING_PARTS));
    TRY(get(device, COMMON(streams), &options));
    if (options & LANNER_POLLED_RESULTS) return LANNER_WRONG_MODE; /* Each would need the host. */
    TRY(put(device, PART(watch.page), page));
    TRY(put(device, PART(watch.labels), chosen));
    TRY(take(device, PART(watch.events), &events)); /* Those of earlier choices. */
    events = LANNER_CHOSEN_LABEL | (on_change ? LANNER_CHANGED_LABEL : 0);
    return put(device, PART(watch.irq_enable), events);
}

lanner_status lanner_take_events(const lanner_device *device, uint32_t *events) {
    TRY(require_part(device, WATCHING_PARTS));
    return take(device, PART(watch.events), events);
}
