/* Where frames come from: a register, or a camera. */
#include "lanner_access.h"

/* The shape of the frames that the stream takes: the model's, or those of a camera on it. */
static lanner_status frame_shape(const lanner_device *device, size_t *pixels, size_t *pixel_bytes) {
    static const uint8_t BYTES_BY_ENCODING[8] = {1, 2, 2, 1, 3, 3, 3, 3};
    uint32_t parts, source = 0, width, height, format;
    TRY(get(device, COMMON(parts), &parts));
    if (parts & MASK(PARTS__CAMERA)) TRY(get(device, PART(camera.control), &source));
    source &= PART_MASK(CAMERA__CONTROL__SOURCE);
    if (source == LANNER_FROM_STREAM) {
        TRY(get(device, PART(camera.format), &format));
        TRY(get(device, PART(camera.sensor), &width));
        height = width >> LANNER_ALWAYS_ON__CAMERA__SENSOR__HEIGHT_bp;
        width &= PART_MASK(CAMERA__SENSOR__WIDTH);
    } else if (source) {
        return LANNER_WRONG_MODE;
    } else {
        format = LANNER_RGB;
        TRY(get(device, COMMON(width), &width));
        TRY(get(device, COMMON(height), &height));
    }
    *pixels = (size_t)width * height;
    *pixel_bytes = BYTES_BY_ENCODING[format & PART_MASK(CAMERA__FORMAT__ENCODING)];
    return LANNER_OK;
}

/* The checks leave the core no cause to refuse a pixel, which a mapped write could not report. */
lanner_status lanner_write_frame(const lanner_device *device, const uint8_t *bytes, size_t count) {
    uint32_t options, held;
    size_t pixels, pixel_bytes;
    TRY(require_model(device));
    TRY(get(device, COMMON(streams), &options));
    TRY(get(device, COMMON(hold), &held));
    if (held || !(options & LANNER_COUNTED_FRAMES)) return LANNER_WRONG_MODE;
    TRY(frame_shape(device, &pixels, &pixel_bytes));
    if (count != pixels * pixel_bytes) return LANNER_BAD_VALUE;
    TRY(await(device, COMMON(status), MASK(STATUS__BUSY), false));
    for (; pixels; --pixels, bytes += pixel_bytes) {
        uint32_t pixel = bytes[0];
        if (pixel_bytes > 1) pixel |= (uint32_t)bytes[1] << 8;
        if (pixel_bytes > 2) pixel |= (uint32_t)bytes[2] << 16;
        TRY(put(device, COMMON(pixel), pixel));
    }
    return LANNER_OK;
}

/* One side of the crop, or 0 if it leaves the frame or cannot be scaled to the model's side. */
static uint32_t crop_side(uint32_t frame, uint32_t start, uint32_t asked, uint32_t model) {
    const uint32_t side = asked ? asked : frame - start;
    const bool inside = start < frame && side <= frame - start;
    const bool scales = side >= model && side < model * SHRINK_LIMIT;
    return inside && scales && frame <= PART_MASK(CAMERA__SENSOR__WIDTH) ? side : 0;
}

/* `sensor`, `origin` and `crop` have one layout. */
static uint32_t pair(uint32_t across, uint32_t down) {
    return across | PART_FIELD(CAMERA__SENSOR__HEIGHT, down);
}

lanner_status lanner_set_camera(const lanner_device *device, const lanner_camera *camera) {
    uint32_t width, height, control;
    const bool dvp = camera && camera->source == LANNER_FROM_DVP;
    TRY(require_part(device, dvp ? MASK(PARTS__DVP) : MASK(PARTS__CAMERA)));
    if (!camera) return put(device, PART(camera.control), 0);
    TRY(require_model(device));
    TRY(get(device, COMMON(width), &width));
    TRY(get(device, COMMON(height), &height));
    width = crop_side(camera->width, camera->crop_left, camera->crop_width, width);
    height = crop_side(camera->height, camera->crop_top, camera->crop_height, height);
    if (!width || !height) return LANNER_BAD_VALUE;
    if (!dvp && camera->source != LANNER_FROM_STREAM) return LANNER_BAD_VALUE;
    if ((camera->format & PART_MASK(CAMERA__FORMAT__ENCODING)) == LANNER_YUYV && camera->width % 2)
        return LANNER_BAD_VALUE;
    control = (uint32_t)camera->source | PART_FIELD(CAMERA__CONTROL__LIVE, camera->live) |
              PART_FIELD(CAMERA__CONTROL__VSYNC_LOW, camera->vsync_low) |
              PART_FIELD(CAMERA__CONTROL__SKIP, camera->skip);
    TRY(put(device, PART(camera.format), (uint32_t)camera->format));
    TRY(put(device, PART(camera.sensor), pair(camera->width, camera->height)));
    TRY(put(device, PART(camera.origin), pair(camera->crop_left, camera->crop_top)));
    TRY(put(device, PART(camera.crop), pair(width, height)));
    return put(device, PART(camera.control), control);
}

lanner_status lanner_set_change_gate(const lanner_device *device, uint8_t threshold,
                                     uint8_t refresh) {
    TRY(require_part(device, MASK(PARTS__CHANGE_GATE)));
    if (threshold && !refresh) return LANNER_BAD_VALUE;
    return put(device, PART(gate.control),
               PART_FIELD(GATE__CONTROL__ENABLE, threshold != 0) |
                   PART_FIELD(GATE__CONTROL__THRESHOLD, threshold) |
                   PART_FIELD(GATE__CONTROL__REFRESH, refresh));
}

lanner_status lanner_dropped_frames(const lanner_device *device, uint32_t *count) {
    TRY(require_part(device, MASK(PARTS__CAMERA)));
    return get(device, PART(camera.dropped), count);
}
