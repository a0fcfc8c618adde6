/* A sieve on a bit set, checked against the Miller-Rabin test and the known count. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { LIMIT = 100000 };

static uint64_t composite[LIMIT / 64 + 1] = {3};

static bool marked(uint32_t n) { return composite[n / 64] >> n % 64 & 1; }

static uint64_t power(uint64_t base, uint32_t exponent, uint32_t modulus) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base = base * base % modulus)
        if (exponent & 1)
            result = result * base % modulus;
    return result;
}

static bool passes(uint32_t n, uint32_t witness) {
    int twos = __builtin_ctz(n - 1);
    uint64_t x = power(witness, (n - 1) >> twos, n);
    if (x == 1)
        return true;
    for (; twos > 0; twos--, x = x * x % n)
        if (x == n - 1)
            return true;
    return false;
}

/* The witnesses 2 and 3 decide every number below 1,373,653. */
static bool prime(uint32_t n) { return n < 4 ? n > 1 : n % 2 && passes(n, 2) && passes(n, 3); }

int main(void) {
    int count = LIMIT, wrong = 0;
    for (uint32_t n = 2; n * n < LIMIT; n++)
        if (!marked(n))
            for (uint32_t multiple = n * n; multiple < LIMIT; multiple += n)
                composite[multiple / 64] |= UINT64_C(1) << multiple % 64;
    for (size_t i = 0; i < sizeof composite / sizeof *composite; i++)
        count -= __builtin_popcountll(composite[i]);
    for (uint32_t n = 0; n < LIMIT; n++)
        wrong += prime(n) == marked(n);
    printf("primes %d\n", count);
    return wrong != 0 || count != 9592;
}
