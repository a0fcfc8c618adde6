/* CRC-32, one bit at a time, against its standard check value. */
#include <stdint.h>
#include <stdio.h>

static uint32_t crc32(const char *text) {
    uint32_t crc = UINT32_MAX;
    while (*text) {
        crc ^= (unsigned char)*text++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xedb88320u : crc >> 1;
    }
    return ~crc;
}

int main(void) {
    const char *volatile text = "123456789";
    uint32_t crc = crc32(text);
    printf("crc %08lx\n", (unsigned long)crc);
    return crc != 0xcbf43926u;
}
