/* Runs the programmer's guide on the example's shim: a frame, half a frame, a frame, and one
 * through registers. */
static int loads;
static bool draining;

void clean_data_cache(const void *start, size_t bytes) { (void)start, (void)bytes; }

int bridge_read(void *core, uint32_t offset, uint32_t *value) {
    if (draining) exchange(core, NULL, 0, 1); /* The result's sink, after a frame is cut. */
    draining = false;
    return read_register(core, offset, value);
}

int bridge_write(void *core, uint32_t offset, uint32_t value) {
    if (offset == LANNER_REGISTER(common.control)) {
        loads += value == LANNER_SYSTEM__COMMON__CONTROL__LOAD_bm;
        draining = value == LANNER_SYSTEM__COMMON__CONTROL__CUT_bm;
    }
    return write_register(core, offset, value);
}

int main(int argc, char **argv) {
    static uint32_t beats[PIXELS];
    void *core = power_up();
    require(start((uintptr_t)core), "start");
    if (argc < 2 || !read_frame(argv[1], beats)) return 2;
    exchange(core, beats, PIXELS, 1);
    printf("label: %s\n", next_label());
    exchange(core, beats, PIXELS / 2, 0);
    device.max_polls = 100;
    printf("stalled: %d\n", next_label() == NULL);
    exchange(core, beats, PIXELS, 1);
    printf("label: %s\n", next_label());
    printf("loads: %d\n", loads);

    static uint8_t rgb[PIXELS * 3];
    int32_t scores[MODEL_CLASSES];
    uint16_t label;
    for (size_t k = 0; k < sizeof rgb; ++k) rgb[k] = (uint8_t)(beats[k / 3] >> k % 3 * 8);
    device.max_polls = LANNER_DEFAULT_POLLS;
    require(classify(&device, rgb, &label, scores), "classify");
    printf("by registers: %s\n", label < MODEL_CLASSES ? model_classes[label] : "NOT FOUND");
    printf("camera: %s\n", lanner_status_text(wake_for(&device, 0)));
    return 0;
}
