/* Loads the model, starts the camera, and then sleeps until each result, which it prints. */
#include <generated/csr.h>
#include <generated/mem.h>
#include <irq.h>

#include "lanner.h"
#include "model.h"
#include "sensor.h"

#define LANNER_LINE (1u << LANNER_INTERRUPT)

static lanner_device core;

static void print_char(char c) {
    while (uart_txfull_read()) continue;
    uart_rxtx_write(c);
}

static void print(const char *text) {
    while (*text) print_char(*text++);
}

static void print_word(uint32_t word) {
    print_char(' ');
    for (int shift = 28; shift >= 0; shift -= 4) print_char("0123456789abcdef"[word >> shift & 15]);
}

static void end_line(void) {
    print_char('\r');
    print_char('\n');
}

static void print_line(const char *heading, const char *text) {
    print(heading);
    print(text);
    end_line();
}

static bool succeeded(lanner_status status) {
    if (status != LANNER_OK) print_line("error: ", lanner_status_text(status));
    return status == LANNER_OK;
}

/* crt0.S calls this on a trap. No interrupt traps here, so the cause is a fault. */
void isr(void) {
    print_line("error: ", "the processor trapped");
    for (;;) continue;
}

/* An unmasked interrupt ends WFI even while traps are off. The line is a level, so none is lost. */
static void sleep_until_interrupt(void) {
    irq_setmask(LANNER_LINE);
    while (!(irq_pending() & LANNER_LINE)) __asm__ volatile("wfi");
}

/* The vectors are in ROM, so there is no cache to clean before the read port fetches them. */
static bool start_core(void) {
    return succeeded(lanner_open_mapped(&core, LANNER_BASE)) &&
           (!MODEL_VECTOR_BYTES ||
            succeeded(lanner_set_vectors_address(&core, (uintptr_t)model_vectors))) &&
           succeeded(lanner_load(&core, model_image, MODEL_IMAGE_WORDS)) &&
           succeeded(lanner_set_streams(&core, LANNER_POLLED_RESULTS)) &&
           succeeded(lanner_enable_interrupt(&core, true, true));
}

static bool start_camera(void) {
#ifdef CSR_SCCB_BASE
    static const lanner_camera camera = {
        .source = LANNER_FROM_DVP,
        .format = LANNER_RGB565,
        .width = CAMERA_SENSOR_WIDTH,
        .height = CAMERA_SENSOR_HEIGHT,
        .crop_left = CAMERA_ORIGIN_LEFT,
        .crop_top = CAMERA_ORIGIN_TOP,
        .crop_width = CAMERA_CROP_WIDTH,
        .crop_height = CAMERA_CROP_HEIGHT,
    };
    if (sensor_start()) return succeeded(lanner_set_camera(&core, &camera));
    print_line("error: ", "no OV7670 answers; check its wires");
    return false;
#else
    return true;
#endif
}

/* True if there were any. The bits are those of lanner_take_errors. */
static bool report_errors(void) {
    uint32_t errors;
    if (!succeeded(lanner_take_errors(&core, &errors))) return true;
    if (errors) {
        print("error: bits");
        print_word(errors);
        end_line();
    }
    return errors;
}

static void report_result(void) {
    static uint32_t packet[MODEL_PACKET_WORDS];
    size_t words;
    uint16_t label;
    if (!succeeded(lanner_read_packet(&core, packet, MODEL_PACKET_WORDS, &words)) ||
        !succeeded(lanner_decode_result(packet[0], &label)))
        return;
    print_line("label: ", label < MODEL_CLASSES ? model_classes[label] : "NOT FOUND");
    print("packet:");
    for (size_t k = 0; k < words; ++k) print_word(packet[k]);
    end_line();
}

int main(void) {
    if (!start_core() || !start_camera()) return 1;
    print_line("ready", "");
    for (;;) {
        sleep_until_interrupt();
        if (!report_errors()) report_result();
    }
}
