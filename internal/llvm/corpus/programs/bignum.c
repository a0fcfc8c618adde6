/* Long integers in base 10,000: the digits of pi by Machin's formula, and a factorial undone by division. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BASE = 10000, LIMBS = 200 };

/* The most significant limb comes first. */
typedef struct {
    uint16_t limb[LIMBS];
} big;

static big times(big a, uint32_t factor) {
    uint32_t carry = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        carry += a.limb[i] * factor;
        a.limb[i] = (uint16_t)(carry % BASE);
        carry /= BASE;
    }
    return a;
}

static big over(big a, uint32_t divisor) {
    uint64_t rest = 0;
    for (int i = 0; i < LIMBS; i++) {
        rest = rest * BASE + a.limb[i];
        a.limb[i] = (uint16_t)(rest / divisor);
        rest %= divisor;
    }
    return a;
}

static big plus(big a, big b, int sign) {
    int carry = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        int sum = a.limb[i] + sign * b.limb[i] + carry;
        carry = sum < 0 ? -1 : sum >= BASE;
        a.limb[i] = (uint16_t)(sum - carry * BASE);
    }
    return a;
}

static int zero(const big *a) {
    for (int i = 0; i < LIMBS; i++)
        if (a->limb[i])
            return 0;
    return 1;
}

static big arctan_of_inverse(uint32_t x) {
    big power = over((big){{1}}, x), sum = power;
    for (uint32_t k = 3; !zero(&power); k += 2) {
        power = over(power, x * x);
        sum = plus(sum, over(power, k), k % 4 == 1 ? 1 : -1);
    }
    return sum;
}

int main(void) {
    char digits[4 * LIMBS + 1];
    big pi = plus(times(arctan_of_inverse(5), 16), times(arctan_of_inverse(239), 4), -1);
    for (int i = 0; i < LIMBS; i++)
        snprintf(digits + 4 * i, 5, "%04u", pi.limb[i] % 10000u);
    /* Six nines begin at the 762nd decimal. */
    int wrong = strncmp(digits, "000314159265358979323846", 24) != 0 || strstr(digits, "999999") != digits + 3 + 762;

    big one = {{[LIMBS - 1] = 1}}, n = one;
    for (uint32_t k = 2; k <= 300; k++)
        n = times(n, k);
    for (uint32_t k = 2; k <= 300; k++)
        n = over(n, k);
    printf("bignum %.20s\n", digits + 760);
    return wrong || memcmp(&n, &one, sizeof n) != 0;
}
