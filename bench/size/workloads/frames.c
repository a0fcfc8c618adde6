/* Round trips of a file through LZ4's shared library, at every level, as blocks and as frames.
 * LZ4's own fuzzers need functions that only its static library has. */
#include <stdio.h>
#include <string.h>

#include "lz4frame.h"
#include "lz4hc.h"

enum { MOST = 1 << 20 };

static char plain[MOST], packed[2 * MOST], back[MOST];

static int block_trip(int size, int level) {
  int length = level ? LZ4_compress_HC(plain, packed, size, sizeof packed, level)
                     : LZ4_compress_default(plain, packed, size, sizeof packed);
  printf("block at %d: %d\n", level, length);
  memset(back, 0, sizeof back);
  return LZ4_decompress_safe(packed, back, length, MOST) == size && !memcmp(plain, back, size);
}

static int frame_trip(size_t size, int level) {
  LZ4F_preferences_t preferences = {.frameInfo.contentChecksumFlag = 1, .compressionLevel = level};
  size_t length = LZ4F_compressFrame(packed, sizeof packed, plain, size, &preferences), got = MOST;
  LZ4F_dctx *decoder;
  if (LZ4F_isError(length) || LZ4F_createDecompressionContext(&decoder, LZ4F_VERSION)) return 0;
  printf("frame at %d: %zu\n", level, length);
  memset(back, 0, sizeof back);
  size_t wanted = LZ4F_decompress(decoder, back, &got, packed, &length, NULL);
  LZ4F_freeDecompressionContext(decoder);
  return !wanted && got == size && !memcmp(plain, back, size);
}

int main(int count, char **arguments) {
  FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  size_t size = file ? fread(plain, 1, MOST, file) : 0;
  for (int level = 0; level <= LZ4HC_CLEVEL_MAX; level++) {
    if (size && block_trip(size, level) && frame_trip(size, level)) continue;
    fprintf(stderr, "no round trip at level %d\n", level);
    return 1;
  }
  return 0;
}
