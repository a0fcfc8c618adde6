/* One day of a data logger, with every step checked: it reads its settings, takes an update from
 * a server, samples a sensor, and stores a compressed report. The last line is JSON for the host,
 * whose digest covers all the text that was made, so that builds can be compared. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "cJSON_Utils.h"
#include "logger.h"
#include "xxhash.h"

enum { READINGS = 256 };

static const char factory_settings[] =
    "%YAML 1.1\n"
    "--- # Written at the factory.\n"
    "device: {serial: '0042', site: \"Pump \\u00e9\\t7\", spare: null}\n"
    "rate: !!int 10000\n"
    "notes: |\n"
    "  Replace the filter\n"
    "    every spring.\n"
    "warranty: >-\n"
    "  The warranty ends when the seal is broken\n"
    "  or the case has been under water.\n"
    "channels:\n"
    "  - name: pressure\n"
    "    gain: 0.125\n"
    "    limits: &usual [50, 350]\n"
    "  - ? name\n"
    "    : flow rate\n"
    "    gain: 1.1e-1\n"
    "    limits: *usual\n"
    "...\n";

static const char update[] =
    "[{\"op\": \"test\", \"path\": \"/device/serial\", \"value\": \"0042\"},"
    " {\"op\": \"replace\", \"path\": \"/channels/1/limits/1\", \"value\": 3.2e2},"
    " {\"op\": \"copy\", \"from\": \"/rate\", \"path\": \"/device/top rate\"},"
    " {\"op\": \"add\", \"path\": \"/device/owner\", \"value\": \"\\u00c5 \\ud83d\\udca7\"},"
    " {\"op\": \"remove\", \"path\": \"/device/spare\"}]";

static uint32_t digest;

static char *digested(char *text) {
  CHECK(text);
  digest = XXH32(text, strlen(text), digest);
  return text;
}

static double number_at(cJSON *tree, const char *pointer) {
  return cJSON_GetNumberValue(cJSONUtils_GetPointer(tree, pointer));
}

static int text_is(cJSON *tree, const char *pointer, const char *expected) {
  const char *text = cJSON_GetStringValue(cJSONUtils_GetPointer(tree, pointer));
  return text && !strcmp(text, expected);
}

static cJSON *read_settings(void) {
  cJSON *settings = settings_parse(factory_settings);
  CHECK(number_at(settings, "/rate") == 10000 && number_at(settings, "/channels/1/gain") == 0.11);
  CHECK(number_at(settings, "/channels/1/limits/1") == 350);
  CHECK(text_is(settings, "/device/site", "Pump \xc3\xa9\t7"));
  CHECK(text_is(settings, "/notes", "Replace the filter\n  every spring.\n"));
  CHECK(!settings_parse("a: [1, 2") && !settings_parse("a: *none") && !settings_parse("a: \xff"));
  return settings;
}

static void take_update(cJSON *settings) {
  cJSON *before = cJSON_Duplicate(settings, 1), *patches = cJSON_Parse(update);
  CHECK(cJSONUtils_ApplyPatchesCaseSensitive(settings, patches) == 0);
  CHECK(number_at(settings, "/channels/1/limits/1") == 320);
  CHECK(text_is(settings, "/device/owner", "\xc3\x85 \xf0\x9f\x92\xa7"));
  CHECK(!cJSON_Compare(settings, before, 1) && !cJSON_Parse("{\"op\": tru}"));

  cJSON *changes = cJSONUtils_GeneratePatchesCaseSensitive(before, settings);
  CHECK(cJSONUtils_ApplyPatchesCaseSensitive(before, changes) == 0);
  CHECK(cJSON_Compare(settings, before, 1));
  cJSON_Delete(changes);
  cJSON_Delete(patches);
  cJSON_Delete(before);
}

static void send_settings(const cJSON *settings) {
  char *yaml = digested(settings_print(settings));
  cJSON *again = settings_parse(yaml);
  CHECK(cJSON_Compare(settings, again, 1));
  cJSON_Delete(again);
  free(yaml);
}

static void store_report(const cJSON *report, int level) {
  char *text = digested(cJSON_Print(report));
  size_t size = storage_save(text, level);
  CHECK(size < strlen(text) / 2);
  digest += size;

  char *loaded = storage_load();
  CHECK(loaded && !strcmp(text, loaded));
  cJSON *again = cJSON_Parse(loaded);
  CHECK(cJSON_Compare(report, again, 1));
  storage_flip_bit(size / 2);
  CHECK(!storage_load());
  cJSON_Delete(again);
  free(loaded);
  cJSON_free(text);
}

static void check_ramfunc(void) {
  static uint8_t digits[] = "123456789", copy[9];
  CHECK((uintptr_t)board_program >= 0x20000000);
  CHECK(board_program(copy, digits, sizeof copy) == 0xCBF43926);
}

int main(void) {
  static int16_t readings[READINGS];
  board_sample(readings, READINGS);
  digest = XXH32(readings, sizeof readings, 0);

  board_start_clock();
  check_ramfunc();
  cJSON *settings = read_settings();
  take_update(settings);
  send_settings(settings);
  cJSON *report = report_make(settings, readings, READINGS);
  CHECK(number_at(report, "/pressure/mean") > 190 && number_at(report, "/pressure/mean") < 210);
  CHECK(text_is(report, "/flow rate/alarms/0/side", "low"));
  store_report(report, 1);
  store_report(report, 9);
  store_report(report, 12);
  unsigned long instructions = board_instructions(), stack = board_stack_bytes();

  static char line[128];
  snprintf(line, sizeof line,
           "{\"digest\": %lu, \"stack\": %lu, \"heap\": %lu, \"instructions\": %lu}\n",
           (unsigned long)digest, stack, (unsigned long)board_heap_bytes(), instructions);
  board_print(line);
  return 0;
}
