/* An OV7670 camera, set up over its SCCB bus. */
#ifndef SENSOR_H
#define SENSOR_H

#include <stdbool.h>

/* Reset the sensor, and have it send VGA frames in RGB565. False if no OV7670 answers. */
bool sensor_start(void);

#endif
