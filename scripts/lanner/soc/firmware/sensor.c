#include "sensor.h"

#include <generated/csr.h>
#include <stddef.h>
#include <stdint.h>

#ifdef CSR_SCCB_BASE

#define SCCB_WRITE 0x42 /* The sensor's address, with the direction in the lowest bit. */
#define SCCB_READ 0x43
#define SCCB_STEP_US 3 /* A bit takes three steps, so the clock stays near 100 kHz. */
#define SETTLE_US 2000 /* After a reset the sensor needs a millisecond. */
#define PRODUCT_ID 0x76

enum sensor_register {
    VREF = 0x03,
    PID = 0x0A,
    CLKRC = 0x11,
    COM7 = 0x12,
    COM9 = 0x14,
    HSTART = 0x17,
    HSTOP = 0x18,
    VSTART = 0x19,
    VSTOP = 0x1A,
    HREF = 0x32,
    TSLB = 0x3A,
    COM13 = 0x3D,
    COM15 = 0x40,
    MATRIX = 0x4F,
    RESERVED_B0 = 0xB0
};

static const struct {
    uint8_t address, value;
} SETTINGS[] = {
    /* VGA in RGB565, at full range. */
    {COM7, 0x04}, {COM15, 0xD0},
    /* A fixed window: 640 columns from the 158th, and 480 lines from the 10th. */
    {TSLB, 0x04}, {HSTART, 0x13}, {HSTOP, 0x01}, {HREF, 0xB6}, {VSTART, 0x02}, {VSTOP, 0x7A}, {VREF, 0x0A},
    /* The maker's colour matrix for RGB, and an undocumented bit that true colours need. */
    {MATRIX, 0xB3}, {MATRIX + 1, 0xB3}, {MATRIX + 2, 0x00}, {MATRIX + 3, 0x3D}, {MATRIX + 4, 0xA7},
    {MATRIX + 5, 0xE4}, {RESERVED_B0, 0x84},
    /* Gamma, automatic saturation, and a gain of up to 16. */
    {COM13, 0xC0}, {COM9, 0x38},
    /* The clock's divider, which must follow the format. */
    {CLKRC, SENSOR_DIVIDER - 1},
};

static void wait_us(uint32_t microseconds) {
    timer0_en_write(0);
    timer0_load_write(CONFIG_CLOCK_FREQUENCY / 1000000 * microseconds);
    timer0_en_write(1);
    do timer0_update_value_write(1);
    while (timer0_value_read());
}

/* Both lines are open-drain: true lets one go. */
static void set_lines(bool clock, bool data) {
    sccb_w_write(clock << CSR_SCCB_W_SCL_OFFSET | !data << CSR_SCCB_W_OE_OFFSET);
    wait_us(SCCB_STEP_US);
}

/* Send a byte and its ninth bit, and give what the data line showed. Send 0xFF to listen. */
static uint8_t exchange(uint8_t byte) {
    const uint32_t sent = byte << 1 | 1;
    uint32_t seen = 0;
    for (int bit = 8; bit >= 0; --bit) {
        const bool level = sent >> bit & 1;
        set_lines(false, level);
        set_lines(true, level);
        seen = seen << 1 | (sccb_r_read() >> CSR_SCCB_R_SDA_OFFSET & 1);
        set_lines(false, level);
    }
    return seen >> 1;
}

/* One transmission, from start to stop. Gives the last byte that the data line showed. */
static uint8_t transmit(const uint8_t *bytes, size_t count) {
    uint8_t last = 0;
    set_lines(true, false);
    set_lines(false, false);
    while (count--) last = exchange(*bytes++);
    set_lines(false, false);
    set_lines(true, false);
    set_lines(true, true);
    return last;
}

static void write_register(uint8_t address, uint8_t value) {
    transmit((const uint8_t[]){SCCB_WRITE, address, value}, 3);
}

/* SCCB has no repeated start, so the address goes in a transmission of its own. */
static uint8_t read_register(uint8_t address) {
    transmit((const uint8_t[]){SCCB_WRITE, address}, 2);
    return transmit((const uint8_t[]){SCCB_READ, 0xFF}, 2);
}

bool sensor_start(void) {
    sensor_run_out_write(0);
    wait_us(SETTLE_US);
    sensor_run_out_write(1);
    wait_us(SETTLE_US);
    if (read_register(PID) != PRODUCT_ID) return false;
    for (size_t k = 0; k < sizeof SETTINGS / sizeof *SETTINGS; ++k)
        write_register(SETTINGS[k].address, SETTINGS[k].value);
    return true;
}

#endif
