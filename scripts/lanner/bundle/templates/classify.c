/* Classifies PPM images with the driver, on the Verilated core behind shim.cpp.
 *
 * On a chip, lanner_open_mapped replaces the two callbacks, and a camera or a DMA engine takes the
 * place of `exchange`. The rest stays as it is. */
#include <stdio.h>
#include <stdlib.h>

#include "lanner.h"
#include "lanner_system_regs.h"
#include "model.h"

void *core_open(int seed, bool stress);
void core_close(void *core);
void core_reset(void *core, uint64_t cycles);
void core_move_memory(void *core, uint64_t base);
void core_memory(void *core, const uint8_t *bytes, size_t count, uint64_t latency);
int core_read(void *core, uint32_t address, uint32_t *word, uint64_t delay, uint64_t timeout);
int core_write(void *core, uint32_t address, const uint32_t *words, size_t count, int strobe,
               const uint64_t *delays, uint64_t timeout);
void core_offer(void *core, const uint32_t *beats, size_t count, size_t packets);
int core_stream(void *core, uint64_t timeout);

enum { TUSER = 1 << 24, TLAST = 1 << 25, PIXELS = MODEL_WIDTH * MODEL_HEIGHT };
enum { BUS_TIMEOUT = 10000, STREAM_TIMEOUT = 20000000, MEMORY_LATENCY = 20, UNFINISHED = -2 };

static int read_register(void *core, uint32_t offset, uint32_t *value) {
    return core_read(core, offset, value, 0, BUS_TIMEOUT);
}

static int write_register(void *core, uint32_t offset, uint32_t value) {
    static const uint64_t no_delays[3];
    return core_write(core, offset, &value, 1, 0xF, no_delays, BUS_TIMEOUT);
}

static void require(lanner_status status, const char *what) {
    if (status != LANNER_OK) {
        fprintf(stderr, "%s: %s\n", what, lanner_status_text(status));
        exit(1);
    }
}

/* Sends the beats, and lets that many result packets leave. */
static void exchange(void *core, const uint32_t *beats, size_t count, size_t packets) {
    int answer;
    core_offer(core, beats, count, packets);
    while ((answer = core_stream(core, STREAM_TIMEOUT)) == UNFINISHED) {}
    require(answer ? LANNER_TIMED_OUT : LANNER_OK, "the streams");
}

/* The next number of a PPM header, which may hold comments, and the space after it. */
static int header_number(FILE *file) {
    int number;
    while (fscanf(file, "%9d", &number) != 1)
        if (fgetc(file) != '#' || fscanf(file, "%*[^\n]") == EOF) return -1;
    fgetc(file);
    return number;
}

/* A frame as video beats: red in the low byte, TUSER on the first pixel, TLAST at line ends. */
static bool read_frame(const char *path, uint32_t *beats) {
    FILE *file = fopen(path, "rb");
    bool good = file && fgetc(file) == 'P' && fgetc(file) == '6' &&
                header_number(file) == MODEL_WIDTH && header_number(file) == MODEL_HEIGHT &&
                header_number(file) == 255;
    for (size_t k = 0; good && k < PIXELS; ++k) {
        uint8_t rgb[3] = {0};
        good = fread(rgb, sizeof rgb, 1, file) == 1;
        beats[k] = rgb[0] | (uint32_t)rgb[1] << 8 | (uint32_t)rgb[2] << 16;
        beats[k] |= (k == 0 ? TUSER : 0) | (k % MODEL_WIDTH == MODEL_WIDTH - 1 ? TLAST : 0);
    }
    if (file) fclose(file);
    return good;
}

/* The core, out of reset. Its read port sees `model_vectors` at the low 32 bits of their address. */
static void *power_up(void) {
    void *core = core_open(1, false);
    core_reset(core, 2);
    core_memory(core, model_vectors, MODEL_VECTOR_BYTES, MEMORY_LATENCY);
    core_move_memory(core, (uint32_t)(uintptr_t)model_vectors);
    return core;
}

int main(int argc, char **argv) {
    static uint32_t beats[PIXELS];
    lanner_device device;
    void *core = power_up();

    require(lanner_open(&device, read_register, write_register, core), "open");
    require(lanner_load(&device, model_image, MODEL_IMAGE_WORDS), "load");
    if (MODEL_VECTOR_BYTES)
        require(lanner_set_vectors_address(&device, (uint32_t)(uintptr_t)model_vectors), "vectors");

    for (int k = 1; k < argc; ++k) {
        uint16_t label;
        uint32_t cycles;
        if (!read_frame(argv[k], beats)) {
            fprintf(stderr, "%s: not a binary PPM of %dx%d\n", argv[k], MODEL_WIDTH, MODEL_HEIGHT);
            return 2;
        }
        require(lanner_clear_counters(&device), argv[k]);
        exchange(core, beats, PIXELS, 1);
        require(lanner_wait_result(&device, &label), argv[k]);
        require(lanner_read_counter(&device, LANNER_REGISTER(common.cycles), &cycles), argv[k]);
        printf("%s: %s (%lu cycles)\n", argv[k],
               label < MODEL_CLASSES ? model_classes[label] : "NOT FOUND", (unsigned long)cycles);
    }
    core_close(core);
    return 0;
}
