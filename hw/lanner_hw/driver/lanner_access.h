/* How the driver's files reach the registers. Programs include lanner.h instead. */
#ifndef LANNER_ACCESS_H
#define LANNER_ACCESS_H

#include "lanner.h"

#include "lanner_always_on_regs.h"
#include "lanner_layout.h"
#include "lanner_system_regs.h"

#define COMMON(name) LANNER_REGISTER(common.name)
#define MASK(field) ((uint32_t)LANNER_SYSTEM__COMMON__##field##_bm)
#define FIELD(word, field) (((word) & MASK(field)) >> LANNER_SYSTEM__COMMON__##field##_bp)
#define PART(name) ((uint32_t)offsetof(lanner_always_on_t, name))
#define PART_MASK(field) ((uint32_t)LANNER_ALWAYS_ON__##field##_bm)
#define PART_FIELD(field, value) ((uint32_t)(value) << LANNER_ALWAYS_ON__##field##_bp)
#define WATCHING_PARTS (MASK(PARTS__CAMERA) | MASK(PARTS__POWER_DOMAINS))
#define TRY(call)                          \
    do {                                   \
        const lanner_status try_ = (call); \
        if (try_ != LANNER_OK) return try_; \
    } while (0)

static inline lanner_status get(const lanner_device *device, uint32_t offset, uint32_t *value) {
    return device->read(device->context, offset, value) ? LANNER_BUS_ERROR : LANNER_OK;
}

static inline lanner_status put(const lanner_device *device, uint32_t offset, uint32_t value) {
    return device->write(device->context, offset, value) ? LANNER_BUS_ERROR : LANNER_OK;
}

static inline lanner_status await(const lanner_device *device, uint32_t offset, uint32_t mask,
                                  bool set) {
    uint32_t polls = 0, value;
    do {
        TRY(get(device, offset, &value));
        if (((value & mask) != 0) == set) return LANNER_OK;
    } while (++polls < device->max_polls);
    return LANNER_TIMED_OUT;
}

/* An access to a register that is not there is a bus fault on most processors. */
static inline lanner_status require_part(const lanner_device *device, uint32_t any_of) {
    uint32_t parts;
    TRY(get(device, COMMON(parts), &parts));
    return parts & any_of ? LANNER_OK : LANNER_WRONG_CORE;
}

static inline lanner_status require_model(const lanner_device *device) {
    uint32_t status;
    TRY(get(device, COMMON(status), &status));
    return status & MASK(STATUS__LOADED) ? LANNER_OK : LANNER_NO_MODEL;
}

/* Reads a register of sticky bits, and clears those that were set. */
static inline lanner_status take(const lanner_device *device, uint32_t offset, uint32_t *bits) {
    TRY(get(device, offset, bits));
    return put(device, offset, *bits);
}

#endif
