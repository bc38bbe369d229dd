/* The driver for every Lanner core: NeuE, SAPPHIRE, and the two as one system.
 *
 * Compile every .c file beside this one. They are C99, with no heap and no global state, and reach
 * the registers in memory or through two callbacks. Pixels and result packets travel on their own
 * streams, or through registers after lanner_set_streams. Calls on one device must not overlap. */
#ifndef LANNER_H
#define LANNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LANNER_NOT_FOUND 0xFFFFu
#define LANNER_NO_SCORE INT32_MIN
/* About a second on a bus that takes 100 ns to read. */
#define LANNER_DEFAULT_POLLS 10000000u

typedef enum {
    LANNER_OK = 0,
    LANNER_BUS_ERROR,   /* A callback failed. */
    LANNER_TIMED_OUT,   /* `max_polls` reads went by. */
    LANNER_NO_CORE,     /* No Lanner core answers, or its register map has another version. */
    LANNER_WRONG_BUILD, /* The memory image was compiled for another core or other parameters. */
    LANNER_BAD_IMAGE,   /* The memory image is damaged or cut short. */
    LANNER_WRONG_CORE,  /* This core, or this build of it, has no such register. */
    LANNER_BAD_VALUE,   /* The register cannot hold the value. */
    LANNER_NO_MODEL,    /* No result can come, since no model is loaded. */
    LANNER_BAD_FRAME,   /* The frame was malformed, so its label means nothing. */
    LANNER_FAULT,       /* The engine could not run the model, so the label means nothing. */
    LANNER_WRONG_MODE,  /* The call needs other lanner_set_streams options, or no `hold`. */
    LANNER_TOO_LONG,    /* The packet did not fit the buffer, which has its first words. */
    LANNER_NO_SCORES    /* The packet is a repeated answer, or its frame did not reach NeuE. */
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

/* The options of lanner_set_streams. */
enum {
    LANNER_COUNTED_FRAMES = 1, /* TUSER and TLAST are ignored, and lanner_write_frame works. */
    LANNER_POLLED_RESULTS = 2  /* Packets wait for lanner_read_packet, and the stream is idle. */
};

typedef enum {
    LANNER_GREY = 0x00,
    LANNER_RGB565 = 0x01, LANNER_RGB565LE = 0x11, LANNER_BGR565 = 0x21, LANNER_BGR565LE = 0x31,
    LANNER_YUYV = 0x02, LANNER_UYVY = 0x12, LANNER_YVYU = 0x22, LANNER_VYUY = 0x32,
    LANNER_RGGB = 0x03, LANNER_GRBG = 0x13, LANNER_GBRG = 0x23, LANNER_BGGR = 0x33,
    LANNER_RGB = 0x04, LANNER_RBG = 0x14, LANNER_GRB = 0x24,
    LANNER_GBR = 0x34, LANNER_BRG = 0x44, LANNER_BGR = 0x54
} lanner_format;

typedef enum { LANNER_FROM_STREAM = 1, LANNER_FROM_DVP = 2 } lanner_source;

/* What a camera sends. Zero is a good default for everything after `height`. */
typedef struct {
    lanner_source source;
    lanner_format format;
    uint16_t width, height;
    uint16_t crop_left, crop_top;
    uint16_t crop_width, crop_height; /* Zero reaches the frame's edge. */
    uint8_t skip;                     /* Frames to pass over after each one that is taken. */
    bool live;                        /* The stream cannot wait, so frames may be dropped. */
    bool vsync_low;                   /* A frame follows VSYNC's falling edge. */
} lanner_camera;

/* The camera input's bits in lanner_take_errors, above those of the `error` register. */
#define LANNER_CAMERA_SHAPE_ERROR 0x10000u
#define LANNER_CAMERA_SETTINGS_ERROR 0x20000u

/* The bits of lanner_take_events. */
enum { LANNER_CHOSEN_LABEL = 1, LANNER_CHANGED_LABEL = 2 };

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

/* For hosts with no video DMA: 0, or either option, or both. It waits for the frames in flight. */
lanner_status lanner_set_streams(const lanner_device *device, unsigned options);
/* Write one frame through a register, once the last one's result has been taken. `bytes` are its
 * pixels in raster order: red, green and blue at the model's size, or as lanner_set_camera said. */
lanner_status lanner_write_frame(const lanner_device *device, const uint8_t *bytes, size_t count);
/* Wait for the next polled packet, and read all of it. MODEL_PACKET_WORDS words are enough. */
lanner_status lanner_read_packet(const lanner_device *device, uint32_t *packet, size_t capacity,
                                 size_t *words);

/* Wait until a result packet has left the core, and give the label of the latest one. With polled
 * results, take the next packet and give its label. */
lanner_status lanner_wait_result(const lanner_device *device, uint16_t *label);
/* The label in the first word of a result packet, for hosts that take the packets by DMA. */
lanner_status lanner_decode_result(uint32_t first_word, uint16_t *label);

/* NeuE's score for each class, with 512 for 1.0, from a whole packet. `nodes` is `model_nodes`.
 * A class that the tree's last step does not know gets LANNER_NO_SCORE. */
lanner_status lanner_class_scores(const lanner_device *device, const uint32_t *packet, size_t words,
                                  const uint16_t *nodes, int32_t *scores, size_t classes);
/* SAPPHIRE's score for each of MODEL_OBJECTS objects, with 65536 for 1.0, from a whole packet.
 * Bit n of `fired` says whether object n reached its threshold. */
lanner_status lanner_object_scores(const lanner_device *device, const uint32_t *packet,
                                   size_t words, uint32_t *fired, int32_t *scores, size_t objects);

/* Take frames from a camera, cropped and scaled to the loaded model's size. NULL goes back to
 * frames of that size on the stream. */
lanner_status lanner_set_camera(const lanner_device *device, const lanner_camera *camera);
/* Repeat the last answer until a cell's luma moves by `threshold` (8 is usual), but compute one
 * frame in `refresh` (50) regardless. A threshold of 0 computes every frame. */
lanner_status lanner_set_change_gate(const lanner_device *device, uint8_t threshold,
                                     uint8_t refresh);
/* The camera's frames that got no answer. It wraps at 2^16, and lanner_clear_counters clears it. */
lanner_status lanner_dropped_frames(const lanner_device *device, uint32_t *count);
/* Let the core switch each of its domains off whenever that has nothing to do. */
lanner_status lanner_set_power_saving(const lanner_device *device, bool on);
/* Raise the interrupt for any of these labels, which share one `label / 32`, and for a change of
 * label if asked. It stays high until lanner_take_events. */
lanner_status lanner_watch(const lanner_device *device, const uint16_t *labels, size_t count,
                           bool on_change);
lanner_status lanner_take_events(const lanner_device *device, uint32_t *events);

/* `counter` is from LANNER_REGISTER. Counters wrap at 2^32. */
lanner_status lanner_read_counter(const lanner_device *device, uint32_t counter, uint32_t *count);
lanner_status lanner_clear_counters(const lanner_device *device);

/* Read the sticky error bits, and clear those that were set. */
lanner_status lanner_take_errors(const lanner_device *device, uint32_t *errors);

/* The interrupt stays high until its cause is taken: the result, or the errors. */
lanner_status lanner_enable_interrupt(const lanner_device *device, bool on_result, bool on_error);

const char *lanner_status_text(lanner_status status);

#ifdef __cplusplus
}
#endif

#endif
