/* Builds a document, then prints, parses, compares and patches it many times, through cJSON's
 * shared libraries. cJSON's own unit tests include its source, and so never run those. */
#include <stdio.h>
#include <stdlib.h>

#include "cJSON_Utils.h"

enum { RECORDS = 2000, ROUNDS = 40 };

static void require(int condition, const char *what) {
  if (condition) return;
  fprintf(stderr, "%s\n", what);
  exit(1);
}

int main(void) {
  cJSON *document = cJSON_CreateArray();
  for (int i = 0; i < RECORDS; i++) {
    cJSON *record = cJSON_Parse("{\"text\": \"tab\\t \\\"q\\\" \\u00e9\\ud83d\\udca7\","
                                " \"nested\": {\"list\": [1, -2e3, true, null, {}], \"a/b\": \"\"}}");
    require(cJSON_AddNumberToObject(record, "value", i / 8.0) != NULL, "cannot build a record");
    cJSON_AddItemToArray(document, record);
  }
  unsigned long digest = 0;
  for (int round = 0; round < ROUNDS; round++) {
    char *text = cJSON_Print(document);
    for (const char *c = text; *c; c++) digest = digest * 31 + (unsigned char)*c;
    if (round % 2) cJSON_Minify(text);
    cJSON *copy = cJSON_Parse(text);
    require(cJSON_Compare(document, copy, 1), "a round trip changed the document");

    cJSON_ReplaceItemInObject(cJSON_GetArrayItem(copy, round), "value", cJSON_CreateString("new"));
    cJSON_DeleteItemFromObject(cJSONUtils_GetPointer(copy, "/99/nested"), "list");
    require(!cJSON_Compare(document, copy, 1), "an edit went unseen");
    cJSON *patches = cJSONUtils_GeneratePatches(document, copy);
    require(cJSONUtils_ApplyPatches(document, patches) == 0, "a patch does not apply");
    require(cJSON_Compare(document, copy, 1), "a patch gave another document");
    cJSON_Delete(patches);
    cJSON_Delete(copy);
    free(text);
  }
  printf("%lx\n", digest);
  return 0;
}
