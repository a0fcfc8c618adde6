/* SHA-256 with unrolled rounds and constants derived from the primes, against known digests. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct sha {
    uint32_t state[8];
    uint8_t block[64];
    uint64_t length;
};

static uint32_t initial[8], constants[64];

static uint32_t fraction(double x) { return (uint32_t)((x - floor(x)) * 4294967296.0); }

static void derive(void) {
    for (int n = 2, found = 0; found < 64; n++) {
        int divisor = 2;
        while (n % divisor != 0)
            divisor++;
        if (divisor < n)
            continue;
        if (found < 8)
            initial[found] = fraction(sqrt(n));
        constants[found++] = fraction(cbrt(n));
    }
}

#define ROTATE(x, n) ((x) >> (n) | (x) << (32 - (n)))
#define ROUND(a, b, c, d, e, f, g, h, i)                                                                  \
    h += (ROTATE(e, 6) ^ ROTATE(e, 11) ^ ROTATE(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + words[i]; \
    d += h;                                                                                               \
    h += (ROTATE(a, 2) ^ ROTATE(a, 13) ^ ROTATE(a, 22)) + ((a & b) ^ (a & c) ^ (b & c))

static void compress(struct sha *s) {
    uint32_t words[64];
    for (int i = 0; i < 16; i++) {
        const uint8_t *p = s->block + 4 * i;
        words[i] = (uint32_t)p[0] << 24 | (uint32_t)p[1] << 16 | (uint32_t)p[2] << 8 | p[3];
    }
    for (int i = 16; i < 64; i++) {
        uint32_t x = words[i - 15], y = words[i - 2];
        words[i] = words[i - 16] + words[i - 7] + (ROTATE(x, 7) ^ ROTATE(x, 18) ^ x >> 3) + (ROTATE(y, 17) ^ ROTATE(y, 19) ^ y >> 10);
    }
    uint32_t *v = s->state, a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
    for (int i = 0; i < 64; i += 8) {
        ROUND(a, b, c, d, e, f, g, h, i);
        ROUND(h, a, b, c, d, e, f, g, i + 1);
        ROUND(g, h, a, b, c, d, e, f, i + 2);
        ROUND(f, g, h, a, b, c, d, e, i + 3);
        ROUND(e, f, g, h, a, b, c, d, i + 4);
        ROUND(d, e, f, g, h, a, b, c, i + 5);
        ROUND(c, d, e, f, g, h, a, b, i + 6);
        ROUND(b, c, d, e, f, g, h, a, i + 7);
    }
    v[0] += a, v[1] += b, v[2] += c, v[3] += d, v[4] += e, v[5] += f, v[6] += g, v[7] += h;
}

static void feed(struct sha *s, uint8_t byte) {
    s->block[s->length++ % 64] = byte;
    if (s->length % 64 == 0)
        compress(s);
}

static void digest(const char *text, long times, char hex[65]) {
    struct sha s = {.length = 0};
    memcpy(s.state, initial, sizeof initial);
    while (times-- > 0)
        for (const char *p = text; *p; p++)
            feed(&s, (uint8_t)*p);
    uint64_t bits = s.length * 8;
    feed(&s, 0x80);
    while (s.length % 64 != 56)
        feed(&s, 0);
    for (int shift = 56; shift >= 0; shift -= 8)
        feed(&s, (uint8_t)(bits >> shift));
    for (int i = 0; i < 8; i++)
        snprintf(hex + 8 * i, 9, "%08lx", (unsigned long)s.state[i]);
}

int main(void) {
    char hex[65];
    derive();
    digest("abc", 1, hex);
    int wrong = strcmp(hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad") != 0;
    digest("a", 1000000, hex);
    wrong += strcmp(hex, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0") != 0;
    printf("sha256 %s\n", hex);
    return wrong != 0;
}
