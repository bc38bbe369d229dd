/* Opening a core, loading a model, and taking its results and errors. */
#include "lanner_access.h"

/* A memory image is a magic word, a build id, and records of {target, count, CRC, data...}. It ends
 * with a CRC, a sum of all the words up to there, and a record with no data. */
#define IMAGE_HEADER_WORDS 2u
#define IMAGE_TAIL_WORDS 4u
#define CRC32_POLYNOMIAL 0xEDB88320u
#define CRC32_RESIDUE 0xDEBB20E3u /* The state after any data and its own CRC. */
#define CAMERA_ERROR_SHIFT 16

/* Clears everything that can hold the interrupt high. */
static lanner_status clear_causes(const lanner_device *device) {
    uint32_t bits;
    lanner_status status;
    TRY(put(device, COMMON(done), MASK(DONE__VALUE)));
    TRY(lanner_take_errors(device, &bits));
    status = require_part(device, WATCHING_PARTS);
    if (status == LANNER_OK) return take(device, PART(watch.events), &bits);
    return status == LANNER_WRONG_CORE ? LANNER_OK : status;
}

lanner_status lanner_open(lanner_device *device, lanner_read_fn read, lanner_write_fn write,
                          void *context) {
    uint32_t id;
    device->read = read;
    device->write = write;
    device->context = context;
    device->max_polls = LANNER_DEFAULT_POLLS;
    TRY(get(device, COMMON(id), &id));
    if (FIELD(id, ID__MAGIC) != LANNER_SYSTEM__COMMON__ID__MAGIC_reset ||
        FIELD(id, ID__VERSION) != LANNER_SYSTEM__COMMON__ID__VERSION_reset ||
        FIELD(id, ID__CORE) < LANNER_NEUE || FIELD(id, ID__CORE) > LANNER_SYSTEM)
        return LANNER_NO_CORE;
    device->core = (lanner_core)FIELD(id, ID__CORE);
    return get(device, COMMON(build), &device->build);
}

static int read_mapped(void *base, uint32_t offset, uint32_t *value) {
    *value = ((volatile uint32_t *)base)[offset / sizeof *value];
    return 0;
}

static int write_mapped(void *base, uint32_t offset, uint32_t value) {
    ((volatile uint32_t *)base)[offset / sizeof value] = value;
    return 0;
}

lanner_status lanner_open_mapped(lanner_device *device, uintptr_t base) {
    return lanner_open(device, read_mapped, write_mapped, (void *)base);
}

/* The sum of the words times ..., 7, 5, 3, with no multiplication. */
static uint32_t quick_sum(const uint32_t *word, const uint32_t *end) {
    uint32_t plain = 0, weighted = 0;
    for (; (end - word) % 4; ++word) weighted += plain += *word;
    for (; word != end; word += 4) { /* Unrolled, since a branch costs more than a word does. */
        weighted += plain += word[0];
        weighted += plain += word[1];
        weighted += plain += word[2];
        weighted += plain += word[3];
    }
    return plain + 2 * weighted;
}

static uint32_t crc32_step(uint32_t state, uint32_t word) {
    state ^= word;
    for (int bit = 0; bit < 32; ++bit) state = (state >> 1) ^ (state & 1 ? CRC32_POLYNOMIAL : 0);
    return state;
}

/* The core checks every CRC, but only after it has dropped the model that it had. */
static lanner_status check_image(const lanner_device *device, const uint32_t *image, size_t words) {
    const uint32_t *tail;
    uint32_t state = CRC32_RESIDUE;
    if (words < IMAGE_HEADER_WORDS + IMAGE_TAIL_WORDS || image[0] != IMAGE_MAGIC)
        return LANNER_BAD_IMAGE;
    tail = image + words - IMAGE_TAIL_WORDS;
    for (size_t k = 0; k < IMAGE_TAIL_WORDS; ++k) state = crc32_step(state, tail[k]);
    if (state != CRC32_RESIDUE || tail[0] != quick_sum(image, tail)) return LANNER_BAD_IMAGE;
    return image[1] == device->build ? LANNER_OK : LANNER_WRONG_BUILD;
}

static lanner_status write_words(const lanner_device *device, const uint32_t *word, size_t count) {
    const uint32_t *const end = word + count;
    const lanner_write_fn write = device->write;
    void *const context = device->context;
    if (write == write_mapped) { /* Called by name, so that it becomes one store. */
        while (word != end) write_mapped(context, COMMON(load_data), *word++);
        return LANNER_OK;
    }
    while (word != end)
        if (write(context, COMMON(load_data), *word++)) return LANNER_BUS_ERROR;
    return LANNER_OK;
}

static lanner_status write_image(const lanner_device *device, const uint32_t *image, size_t words) {
    uint32_t status;
    lanner_status written;
    TRY(await(device, COMMON(status), MASK(STATUS__BUSY), false));
    TRY(put(device, COMMON(control), MASK(CONTROL__LOAD)));
    written = write_words(device, image, words);
    TRY(put(device, COMMON(control), MASK(CONTROL__FINISH)));
    TRY(written);
    TRY(await(device, COMMON(status), MASK(STATUS__LOADING), false));
    TRY(get(device, COMMON(status), &status));
    if (!(status & MASK(STATUS__LOADED))) return LANNER_BAD_IMAGE;
    /* A result of the old model must not pass for the new one's. */
    return put(device, COMMON(done), MASK(DONE__VALUE));
}

static lanner_status restart(const lanner_device *device) {
    TRY(put(device, COMMON(control), MASK(CONTROL__ABORT)));
    return clear_causes(device);
}

/* Holds frames back while it works, and lets them through again whatever happens. */
static lanner_status replace_model(const lanner_device *device, const uint32_t *image, size_t words,
                                   bool abort_frames) {
    uint32_t held;
    lanner_status status, released;
    TRY(check_image(device, image, words));
    TRY(get(device, COMMON(hold), &held));
    TRY(put(device, COMMON(hold), MASK(HOLD__VALUE)));
    status = abort_frames ? restart(device) : LANNER_OK;
    if (status == LANNER_OK) status = write_image(device, image, words);
    released = put(device, COMMON(hold), abort_frames ? 0 : held);
    return status != LANNER_OK ? status : released;
}

lanner_status lanner_load(const lanner_device *device, const uint32_t *image, size_t words) {
    return replace_model(device, image, words, false);
}

lanner_status lanner_recover(const lanner_device *device, const uint32_t *image, size_t words) {
    return replace_model(device, image, words, true);
}

static lanner_status drain(const lanner_device *device) {
    uint32_t polls = 0, status;
    TRY(put(device, COMMON(control), MASK(CONTROL__CUT)));
    do {
        TRY(get(device, COMMON(status), &status));
        if (!(status & MASK(STATUS__BUSY))) return clear_causes(device);
        if (status & MASK(STATUS__WAITING))
            TRY(put(device, COMMON(control), MASK(CONTROL__ADVANCE)));
    } while (status & MASK(STATUS__WAITING) || ++polls < device->max_polls);
    return LANNER_TIMED_OUT;
}

lanner_status lanner_resume(const lanner_device *device) {
    lanner_status status, released;
    TRY(require_model(device));
    TRY(put(device, COMMON(hold), MASK(HOLD__VALUE)));
    status = drain(device);
    released = put(device, COMMON(hold), 0);
    return status != LANNER_OK ? status : released;
}

lanner_status lanner_set_delta(const lanner_device *device, uint32_t delta) {
    if (device->core == LANNER_SAPPHIRE) return LANNER_WRONG_CORE;
    if (delta > LANNER_SYSTEM__NEUE__DELTA__VALUE_bm) return LANNER_BAD_VALUE;
    return put(device, LANNER_REGISTER(neue.delta), delta);
}

lanner_status lanner_set_threshold(const lanner_device *device, int32_t threshold) {
    if (device->core == LANNER_NEUE) return LANNER_WRONG_CORE;
    return put(device, LANNER_REGISTER(sapphire.threshold), (uint32_t)threshold);
}

lanner_status lanner_set_vectors_address(const lanner_device *device, uint32_t address) {
    if (device->core == LANNER_NEUE) return LANNER_WRONG_CORE;
    if (address & ~(uint32_t)LANNER_SYSTEM__SAPPHIRE__BASE__VALUE_bm) return LANNER_BAD_VALUE;
    return put(device, LANNER_REGISTER(sapphire.base), address);
}

lanner_status lanner_set_streams(const lanner_device *device, unsigned options) {
    if (options & ~(MASK(STREAMS__COUNTED) | MASK(STREAMS__POLLED))) return LANNER_BAD_VALUE;
    TRY(await(device, COMMON(status), MASK(STATUS__BUSY), false));
    TRY(put(device, COMMON(done), MASK(DONE__VALUE)));
    return put(device, COMMON(streams), options);
}

lanner_status lanner_read_packet(const lanner_device *device, uint32_t *packet, size_t capacity,
                                 size_t *words) {
    uint32_t options, status, word, polls = 0;
    *words = 0;
    TRY(require_model(device));
    TRY(get(device, COMMON(streams), &options));
    if (!(options & LANNER_POLLED_RESULTS)) return LANNER_WRONG_MODE;
    TRY(await(device, COMMON(status), MASK(STATUS__WAITING), true));
    /* `max_polls` is 1 in an interrupt handler, but a packet that has begun must be finished. */
    do {
        TRY(get(device, COMMON(status), &status));
        if (!(status & MASK(STATUS__WAITING))) continue;
        TRY(get(device, COMMON(packet), &word));
        TRY(put(device, COMMON(control), MASK(CONTROL__ADVANCE)));
        if (*words < capacity) packet[*words] = word;
        ++*words;
        if (status & MASK(STATUS__LAST)) return *words > capacity ? LANNER_TOO_LONG : LANNER_OK;
    } while (++polls < LANNER_DEFAULT_POLLS);
    return LANNER_TIMED_OUT;
}

lanner_status lanner_wait_result(const lanner_device *device, uint16_t *label) {
    uint32_t word;
    size_t words;
    const lanner_status polled = lanner_read_packet(device, &word, 1, &words);
    if (polled == LANNER_OK || polled == LANNER_TOO_LONG) return lanner_decode_result(word, label);
    if (polled != LANNER_WRONG_MODE) return polled;
    TRY(await(device, COMMON(done), MASK(DONE__VALUE), true));
    /* Cleared first, so that a packet that leaves in between is not lost. */
    TRY(put(device, COMMON(done), MASK(DONE__VALUE)));
    TRY(get(device, COMMON(result), &word));
    return lanner_decode_result(word, label);
}

lanner_status lanner_decode_result(uint32_t first_word, uint16_t *label) {
    *label = LANNER_NOT_FOUND;
    if (first_word & MASK(RESULT__BAD)) return LANNER_BAD_FRAME;
    if (first_word & MASK(RESULT__FAULT)) return LANNER_FAULT;
    *label = (uint16_t)FIELD(first_word, RESULT__LABEL);
    return LANNER_OK;
}

lanner_status lanner_read_counter(const lanner_device *device, uint32_t counter, uint32_t *count) {
    const lanner_core owner = counter >= LANNER_REGISTER(system)     ? LANNER_SYSTEM
                              : counter >= LANNER_REGISTER(sapphire) ? LANNER_SAPPHIRE
                              : counter >= LANNER_REGISTER(neue)     ? LANNER_NEUE
                                                                     : device->core;
    if (device->core != owner && device->core != LANNER_SYSTEM) return LANNER_WRONG_CORE;
    return get(device, counter, count);
}

lanner_status lanner_clear_counters(const lanner_device *device) {
    return put(device, COMMON(control), MASK(CONTROL__CLEAR));
}

lanner_status lanner_take_errors(const lanner_device *device, uint32_t *errors) {
    uint32_t parts, camera = 0;
    TRY(take(device, COMMON(error), errors));
    TRY(get(device, COMMON(parts), &parts));
    if (parts & MASK(PARTS__CAMERA)) TRY(take(device, PART(camera.error), &camera));
    *errors |= camera << CAMERA_ERROR_SHIFT;
    return LANNER_OK;
}

lanner_status lanner_enable_interrupt(const lanner_device *device, bool on_result, bool on_error) {
    const uint32_t result = on_result ? MASK(IRQ_ENABLE__DONE) : 0;
    return put(device, COMMON(irq_enable), result | (on_error ? MASK(IRQ_ENABLE__ERROR) : 0));
}

const char *lanner_status_text(lanner_status status) {
    switch (status) {
    case LANNER_OK: return "ok";
    case LANNER_BUS_ERROR: return "a register access failed";
    case LANNER_TIMED_OUT: return "timed out";
    case LANNER_NO_CORE: return "no Lanner core of this version answers";
    case LANNER_WRONG_BUILD: return "the memory image is for another build";
    case LANNER_BAD_IMAGE: return "the memory image is damaged or cut short";
    case LANNER_WRONG_CORE: return "this core or build has no such register";
    case LANNER_BAD_VALUE: return "the register cannot hold the value";
    case LANNER_NO_MODEL: return "no model is loaded";
    case LANNER_BAD_FRAME: return "the frame was malformed";
    case LANNER_FAULT: return "the engine could not run the model";
    case LANNER_WRONG_MODE: return "the streams are not set up for this call";
    case LANNER_TOO_LONG: return "the packet is longer than the buffer";
    case LANNER_NO_SCORES: return "the packet has no such scores";
    }
    return "unknown status";
}
