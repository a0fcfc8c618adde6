/* Loops with several entries: coroutines that resume through a switch, an unrolled copy, and a scanner made of gotos. */
#include <stdio.h>
#include <string.h>

struct triples {
    int resume, a, b, c;
};

/* Yields the Pythagorean triples up to a limit, one a call. */
static int next_triple(struct triples *t, int limit) {
    switch (t->resume) {
    case 0:
        for (t->c = 1; t->c <= limit; t->c++)
            for (t->b = 1; t->b < t->c; t->b++)
                for (t->a = 1; t->a < t->b; t->a++)
                    if (t->a * t->a + t->b * t->b == t->c * t->c) {
                        t->resume = 1;
                        return 1;
    case 1:;
                    }
    }
    t->resume = 2;
    return 0;
}

static void copy(char *to, const char *from, int count) {
    int rounds = count / 4;
    switch (count % 4) {
        do {
            *to++ = *from++; /* fall through */
    case 3: *to++ = *from++; /* fall through */
    case 2: *to++ = *from++; /* fall through */
    case 1: *to++ = *from++; /* fall through */
    case 0:;
        } while (rounds-- > 0);
    }
}

/* Reads binary digits, and is in the state named after the remainder by three. */
static int remainder_of(const char *digits, int start) {
    if (start == 1)
        goto one;
    if (start == 2)
        goto two;
zero:
    if (!*digits)
        return 0;
    if (*digits++ == '0')
        goto zero;
one:
    if (!*digits)
        return 1;
    if (*digits++ == '1')
        goto zero;
two:
    if (!*digits)
        return 2;
    if (*digits++ == '0')
        goto one;
    goto two;
}

int main(void) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    struct triples t = {0, 0, 0, 0};
    int wrong = 0, count = 0, perimeters = 0;
    while (next_triple(&t, 100)) {
        count++;
        perimeters += t.a + t.b + t.c;
    }
    for (int n = 0; n <= 26; n++) {
        char copied[sizeof letters] = "";
        copy(copied, letters, n);
        wrong += strlen(copied) != (size_t)n || strncmp(copied, letters, (size_t)n) != 0;
    }
    for (int n = 0; n < 3 << 9; n++) {
        char digits[10] = "";
        for (int bit = 0; bit < 9; bit++)
            digits[bit] = (char)('0' + (n >> (8 - bit) & 1));
        wrong += remainder_of(digits, n >> 9) != n % 3;
    }
    printf("coroutine %d %d\n", count, perimeters);
    return wrong != 0 || count != 52 || next_triple(&t, 100);
}
