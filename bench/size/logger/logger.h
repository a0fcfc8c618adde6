/* The logger's parts. What they return is the caller's to free, and NULL where the input is bad. */
#ifndef LOGGER_H
#define LOGGER_H

#include <stddef.h>
#include <stdint.h>

#include "cJSON.h"

/* Settings are YAML on the wire and a JSON tree in memory. */
cJSON *settings_parse(const char *yaml);
char *settings_print(const cJSON *settings);

/* Sums up the readings for each channel of the settings. */
cJSON *report_make(const cJSON *settings, const int16_t *readings, size_t count);

/* The store holds one LZ4 frame. Saving returns its size. */
size_t storage_save(const char *text, int level);
char *storage_load(void);
void storage_flip_bit(size_t offset);

#endif
