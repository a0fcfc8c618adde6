#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "logger.h"
#include "lz4frame.h"

/* Small pieces, as a driver would read them, take the decoder through its buffered paths. */
enum { STORE_BYTES = 4096, PIECE_BYTES = 100 };

static uint8_t store[STORE_BYTES];
static size_t stored_bytes;

size_t storage_save(const char *text, int level) {
  LZ4F_preferences_t preferences = {
      .frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled,
                    .contentSize = strlen(text) + 1},
      .compressionLevel = level,
  };
  size_t length = preferences.frameInfo.contentSize;
  size_t capacity = LZ4F_compressFrameBound(length, &preferences);
  uint8_t *frame = malloc(capacity);
  CHECK(frame);
  stored_bytes = LZ4F_compressFrame(frame, capacity, text, length, &preferences);
  CHECK(!LZ4F_isError(stored_bytes) && stored_bytes <= STORE_BYTES);
  board_program(store, frame, stored_bytes);
  free(frame);
  return stored_bytes;
}

static char *decode(LZ4F_dctx *decoder) {
  LZ4F_frameInfo_t frame;
  size_t offset = stored_bytes, length = 0;
  size_t wanted = LZ4F_getFrameInfo(decoder, &frame, store, &offset);
  if (LZ4F_isError(wanted)) return NULL;
  char *text = malloc(frame.contentSize);
  CHECK(text);
  while (wanted && !LZ4F_isError(wanted) && offset < stored_bytes) {
    size_t read = stored_bytes - offset, written = frame.contentSize - length;
    if (read > PIECE_BYTES) read = PIECE_BYTES;
    wanted = LZ4F_decompress(decoder, text + length, &written, store + offset, &read, NULL);
    if (!read && !written) break;
    offset += read;
    length += written;
  }
  if (!wanted) return text;
  free(text);
  return NULL;
}

char *storage_load(void) {
  LZ4F_dctx *decoder;
  CHECK(!LZ4F_isError(LZ4F_createDecompressionContext(&decoder, LZ4F_VERSION)));
  char *text = decode(decoder);
  LZ4F_freeDecompressionContext(decoder);
  return text;
}

void storage_flip_bit(size_t offset) { store[offset] ^= 1; }
