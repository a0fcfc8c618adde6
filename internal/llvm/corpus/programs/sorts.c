/* Four generic sorts behind function pointers, each checked against qsort. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 300 };

typedef int (*order)(const void *, const void *);

struct array {
    unsigned char *base;
    size_t size;
    order compare;
};

static void *at(const struct array *a, size_t i) { return a->base + i * a->size; }
static int before(const struct array *a, size_t i, size_t j) { return a->compare(at(a, i), at(a, j)) < 0; }

static void swap(const struct array *a, size_t i, size_t j) {
    unsigned char *x = at(a, i), *y = at(a, j);
    for (size_t k = 0; k < a->size; k++) {
        unsigned char held = x[k];
        x[k] = y[k];
        y[k] = held;
    }
}

static void shell(const struct array *a, size_t n) {
    for (size_t gap = n / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11)
        for (size_t i = gap; i < n; i++)
            for (size_t j = i; j >= gap && before(a, j, j - gap); j -= gap)
                swap(a, j, j - gap);
}

static void sink(const struct array *a, size_t root, size_t n) {
    for (size_t child; (child = 2 * root + 1) < n; root = child) {
        child += child + 1 < n && before(a, child, child + 1);
        if (!before(a, root, child))
            return;
        swap(a, root, child);
    }
}

static void heap(const struct array *a, size_t n) {
    for (size_t i = n / 2; i-- > 0;)
        sink(a, i, n);
    while (n-- > 1) {
        swap(a, 0, n);
        sink(a, 0, n);
    }
}

static struct array tail(const struct array *a, size_t from) { return (struct array){at(a, from), a->size, a->compare}; }

static void quick(const struct array *a, size_t n) {
    if (n < 2)
        return;
    size_t split = 0;
    swap(a, n / 2, n - 1);
    for (size_t i = 0; i + 1 < n; i++)
        if (before(a, i, n - 1))
            swap(a, i, split++);
    swap(a, split, n - 1);
    struct array rest = tail(a, split + 1);
    quick(a, split);
    quick(&rest, n - split - 1);
}

static void merge(const struct array *a, size_t n) {
    if (n < 2)
        return;
    struct array rest = tail(a, n / 2);
    merge(a, n / 2);
    merge(&rest, n - n / 2);
    unsigned char merged[n * a->size];
    for (size_t out = 0, i = 0, j = n / 2; out < n; out++) {
        size_t next = j == n || (i < n / 2 && !before(a, j, i)) ? i++ : j++;
        memcpy(merged + out * a->size, at(a, next), a->size);
    }
    memcpy(a->base, merged, sizeof merged);
}

static int by_byte(const void *x, const void *y) { return *(const unsigned char *)x - *(const unsigned char *)y; }
static int by_bytes(const void *x, const void *y) { return memcmp(x, y, 7); }

static int descending(const void *x, const void *y) {
    int32_t a, b;
    memcpy(&a, x, sizeof a);
    memcpy(&b, y, sizeof b);
    return (a < b) - (a > b);
}

int main(void) {
    static void (*const sorts[])(const struct array *, size_t) = {shell, heap, quick, merge};
    static unsigned char data[COUNT * 7], expected[sizeof data];
    static const struct array kinds[] = {{data, 1, by_byte}, {data, 4, descending}, {data, 7, by_bytes}};
    uint32_t seed = 1, digest = 0;
    int wrong = 0;
    for (size_t n = 0; n <= COUNT; n = n * 2 + 1) {
        for (int which = 0; which < 12; which++) {
            const struct array *a = &kinds[which % 3];
            for (size_t i = 0; i < sizeof data; i++)
                data[i] = expected[i] = (unsigned char)((seed = seed * 1664525u + 1013904223u) >> 24);
            qsort(expected, n, a->size, a->compare);
            sorts[which / 3](a, n);
            wrong += memcmp(data, expected, sizeof data) != 0;
            digest = digest * 31 + data[n / 2];
        }
    }
    printf("sorts %lu\n", (unsigned long)digest);
    return wrong != 0;
}
