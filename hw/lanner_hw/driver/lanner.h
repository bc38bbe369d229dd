/* The driver for every Lanner core: NeuE, SAPPHIRE, and the two as one system.
 *
 * C99, with no heap and no global state. It reaches the registers in memory, or through two
 * callbacks. Pixels and result packets travel on their own streams, which it does not touch. Calls
 * on one device must not overlap. */
#ifndef LANNER_H
#define LANNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LANNER_NOT_FOUND 0xFFFFu
/* About a second on a bus that takes 100 ns to read. */
#define LANNER_DEFAULT_POLLS 10000000u

typedef enum {
    LANNER_OK = 0,
    LANNER_BUS_ERROR,   /* A callback failed. */
    LANNER_TIMED_OUT,   /* `max_polls` reads went by. */
    LANNER_NO_CORE,     /* No Lanner core answers, or its register map has another version. */
    LANNER_WRONG_BUILD, /* The memory image was compiled for another core or other parameters. */
    LANNER_BAD_IMAGE,   /* The memory image is damaged or cut short. */
    LANNER_WRONG_CORE,  /* This core has no such register. */
    LANNER_BAD_VALUE,   /* The register cannot hold the value. */
    LANNER_NO_MODEL,    /* No result can come, since no model is loaded. */
    LANNER_BAD_FRAME,   /* The frame was malformed, so its label means nothing. */
    LANNER_FAULT        /* The engine could not run the model, so the label means nothing. */
} lanner_status;

typedef enum { LANNER_NEUE = 1, LANNER_SAPPHIRE = 2, LANNER_SYSTEM = 3 } lanner_core;

/* One 32-bit access at a byte offset from the core's base. Return 0, or non-zero on a bus error. */
typedef int (*lanner_read_fn)(void *context, uint32_t offset, uint32_t *value);
typedef int (*lanner_write_fn)(void *context, uint32_t offset, uint32_t value);

typedef struct {
    lanner_read_fn read;
    lanner_write_fn write;
    void *context;
    uint32_t max_polls; /* The time-out of every wait, in reads. Change it after lanner_open. */
    lanner_core core;
    uint32_t build;
} lanner_device;

/* The offset of a register, such as LANNER_REGISTER(neue.macs). Needs lanner_system_regs.h: the
 * system has the registers of both cores, at the addresses that they have on their own. */
#define LANNER_REGISTER(name) ((uint32_t)offsetof(lanner_system_t, name))

/* Identify the core. This changes nothing in it. */
lanner_status lanner_open(lanner_device *device, lanner_read_fn read, lanner_write_fn write,
                          void *context);
/* The same, for a core whose registers are mapped, uncached, at `base`. Its loads are the fastest. */
lanner_status lanner_open_mapped(lanner_device *device, uintptr_t base);

/* Load a memory image from `lanner compile`, once the frames in flight are done; new ones wait.
 * An image that is damaged, or is for another build, is refused before the old model is touched. */
lanner_status lanner_load(const lanner_device *device, const uint32_t *image, size_t words);

/* After a time-out: end any frame that awaits pixels, let the results leave, forget them, and clear
 * the errors. The model and its settings stay. If this times out too, call lanner_recover. */
lanner_status lanner_resume(const lanner_device *device);

/* Drop the frames in flight and their results, clear the errors, and load the model again. */
lanner_status lanner_recover(const lanner_device *device, const uint32_t *image, size_t words);

/* A load sets delta and the threshold to the model's own values, so change them after it. */
lanner_status lanner_set_delta(const lanner_device *device, uint32_t delta);
lanner_status lanner_set_threshold(const lanner_device *device, int32_t threshold);
/* Where SAPPHIRE's read port finds the support vectors: a multiple of 256. */
lanner_status lanner_set_vectors_address(const lanner_device *device, uint32_t address);

/* Wait until a result packet has left the core, and give the label of the latest one. */
lanner_status lanner_wait_result(const lanner_device *device, uint16_t *label);
/* The label in the first word of a result packet, for hosts that take the packets by DMA. */
lanner_status lanner_decode_result(uint32_t first_word, uint16_t *label);

/* `counter` is from LANNER_REGISTER. Counters wrap at 2^32. */
lanner_status lanner_read_counter(const lanner_device *device, uint32_t counter, uint32_t *count);
lanner_status lanner_clear_counters(const lanner_device *device);

/* Read the sticky error bits, and clear those that were set. */
lanner_status lanner_take_errors(const lanner_device *device, uint32_t *errors);

/* The interrupt stays high until lanner_wait_result or lanner_take_errors clears its cause. */
lanner_status lanner_enable_interrupt(const lanner_device *device, bool on_result, bool on_error);

const char *lanner_status_text(lanner_status status);

#ifdef __cplusplus
}
#endif

#endif
