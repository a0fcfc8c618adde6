#include "board.h"
#include "logger.h"

static cJSON *channel_report(const cJSON *channel, const int16_t *readings, size_t count) {
  double gain = cJSON_GetNumberValue(cJSON_GetObjectItem(channel, "gain"));
  const cJSON *limits = cJSON_GetObjectItem(channel, "limits");
  double low = cJSON_GetNumberValue(cJSON_GetArrayItem(limits, 0));
  double high = cJSON_GetNumberValue(cJSON_GetArrayItem(limits, 1));

  cJSON *report = cJSON_CreateObject(), *alarms = cJSON_AddArrayToObject(report, "alarms");
  int32_t sum = 0;
  for (size_t i = 0; i < count; i++) {
    double value = readings[i] * gain;
    sum += readings[i];
    if (value >= low && value <= high) continue;
    cJSON *alarm = cJSON_CreateObject();
    CHECK(cJSON_AddNumberToObject(alarm, "tick", i));
    CHECK(cJSON_AddNumberToObject(alarm, "value", value));
    CHECK(cJSON_AddStringToObject(alarm, "side", value < low ? "low" : "high"));
    CHECK(cJSON_AddItemToArray(alarms, alarm));
  }
  CHECK(cJSON_AddNumberToObject(report, "mean", sum * gain / count));
  CHECK(cJSON_AddBoolToObject(report, "calm", cJSON_GetArraySize(alarms) == 0));
  return report;
}

cJSON *report_make(const cJSON *settings, const int16_t *readings, size_t count) {
  cJSON *report = cJSON_CreateObject();
  const cJSON *channel;
  CHECK(cJSON_AddItemToObject(report, "settings", cJSON_Duplicate(settings, 1)));
  cJSON_ArrayForEach(channel, cJSON_GetObjectItem(settings, "channels")) {
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(channel, "name"));
    CHECK(cJSON_AddItemToObject(report, name, channel_report(channel, readings, count)));
  }
  return report;
}
