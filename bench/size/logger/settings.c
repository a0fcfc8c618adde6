#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "logger.h"
#include "yaml.h"

enum { LONGEST_TEXT = 2048 };

/* A plain scalar that JSON can read is a number, a boolean or null. */
static cJSON *scalar_to_json(const yaml_node_t *node) {
  const char *text = (const char *)node->data.scalar.value;
  cJSON *value = NULL;
  if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE) value = cJSON_ParseWithOpts(text, NULL, 1);
  return value ? value : cJSON_CreateString(text);
}

static cJSON *to_json(yaml_document_t *document, int index) {
  const yaml_node_t *node = yaml_document_get_node(document, index);
  CHECK(node);
  if (node->type == YAML_SCALAR_NODE) return scalar_to_json(node);
  if (node->type == YAML_SEQUENCE_NODE) {
    cJSON *array = cJSON_CreateArray();
    const yaml_node_item_t *item = node->data.sequence.items.start;
    for (; item < node->data.sequence.items.top; item++)
      CHECK(cJSON_AddItemToArray(array, to_json(document, *item)));
    return array;
  }
  cJSON *object = cJSON_CreateObject();
  const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
  for (; pair < node->data.mapping.pairs.top; pair++) {
    const yaml_node_t *key = yaml_document_get_node(document, pair->key);
    CHECK(key->type == YAML_SCALAR_NODE);
    const char *name = (const char *)key->data.scalar.value;
    CHECK(cJSON_AddItemToObject(object, name, to_json(document, pair->value)));
  }
  return object;
}

cJSON *settings_parse(const char *yaml) {
  yaml_parser_t parser;
  yaml_document_t document;
  cJSON *settings = NULL;
  CHECK(yaml_parser_initialize(&parser));
  yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
  if (yaml_parser_load(&parser, &document)) {
    settings = to_json(&document, 1);
    yaml_document_delete(&document);
  }
  yaml_parser_delete(&parser);
  return settings;
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style) {
  return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style);
}

static int string_to_yaml(yaml_document_t *document, const char *text) {
  if (strchr(text, '\n')) return add_scalar(document, text, YAML_LITERAL_SCALAR_STYLE);
  if (strlen(text) > 60) return add_scalar(document, text, YAML_FOLDED_SCALAR_STYLE);
  return add_scalar(document, text, YAML_SINGLE_QUOTED_SCALAR_STYLE);
}

static int to_yaml(yaml_document_t *document, const cJSON *value) {
  const cJSON *child;
  int node;
  if (cJSON_IsString(value)) {
    node = string_to_yaml(document, value->valuestring);
  } else if (cJSON_IsArray(value)) {
    int flat = !cJSON_IsObject(value->child);
    node = yaml_document_add_sequence(document, NULL,
                                      flat ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    cJSON_ArrayForEach(child, value) {
      CHECK(yaml_document_append_sequence_item(document, node, to_yaml(document, child)));
    }
  } else if (cJSON_IsObject(value)) {
    node = yaml_document_add_mapping(document, NULL, YAML_ANY_MAPPING_STYLE);
    cJSON_ArrayForEach(child, value) {
      int key = add_scalar(document, child->string, YAML_ANY_SCALAR_STYLE);
      CHECK(yaml_document_append_mapping_pair(document, node, key, to_yaml(document, child)));
    }
  } else {
    char *text = cJSON_PrintUnformatted(value);
    CHECK(text);
    node = add_scalar(document, text, YAML_PLAIN_SCALAR_STYLE);
    cJSON_free(text);
  }
  CHECK(node);
  return node;
}

char *settings_print(const cJSON *settings) {
  yaml_emitter_t emitter;
  yaml_document_t document;
  unsigned char *text = calloc(LONGEST_TEXT + 1, 1);
  size_t length;
  CHECK(text && yaml_emitter_initialize(&emitter));
  CHECK(yaml_document_initialize(&document, NULL, NULL, NULL, 0, 0));
  yaml_emitter_set_output_string(&emitter, text, LONGEST_TEXT, &length);
  to_yaml(&document, settings);
  CHECK(yaml_emitter_dump(&emitter, &document) && yaml_emitter_close(&emitter));
  yaml_emitter_delete(&emitter);
  return (char *)text;
}
