/* The game of life on a torus, cell by cell and on whole rows of bits. A glider must come home. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 32 };

static void by_cell(uint32_t *rows) {
    uint32_t next[SIDE] = {0};
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            int around = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    if (dx || dy)
                        around += rows[(y + dy + SIDE) % SIDE] >> (x + dx + SIDE) % SIDE & 1;
            if (around == 3 || (around == 2 && rows[y] >> x & 1))
                next[y] |= UINT32_C(1) << x;
        }
    }
    memcpy(rows, next, sizeof next);
}

static uint32_t left(uint32_t row) { return row << 1 | row >> 31; }
static uint32_t right(uint32_t row) { return row >> 1 | row << 31; }

static void by_row(uint32_t *rows) {
    uint32_t first = rows[0], above = rows[SIDE - 1];
    for (int y = 0; y < SIDE; y++) {
        uint32_t here = rows[y], below = y + 1 < SIDE ? rows[y + 1] : first;
        uint32_t around[] = {left(above), above, right(above), left(here), right(here), left(below), below, right(below)};
        uint32_t ones = 0, twos = 0, many = 0;
        for (int i = 0; i < 8; i++) {
            uint32_t carry = ones & around[i];
            ones ^= around[i];
            many |= twos & carry;
            twos ^= carry;
        }
        rows[y] = twos & ~many & (ones | here);
        above = here;
    }
}

int main(void) {
    static const uint32_t glider[SIDE] = {2, 4, 7};
    uint32_t a[SIDE], b[SIDE], seed = 99, digest = 0;
    int wrong = 0;
    memcpy(a, glider, sizeof a);
    for (int step = 1; step <= 4 * SIDE; step++) {
        by_row(a);
        wrong += (memcmp(a, glider, sizeof a) == 0) != (step == 4 * SIDE);
    }
    for (int y = 0; y < SIDE; y++)
        a[y] = b[y] = seed = seed * 22695477u + 1;
    for (int step = 0; step < 60; step++) {
        by_cell(a);
        by_row(b);
        wrong += memcmp(a, b, sizeof a) != 0;
        digest = left(digest) ^ a[step % SIDE];
    }
    printf("life %08lx\n", (unsigned long)digest);
    return wrong != 0;
}
