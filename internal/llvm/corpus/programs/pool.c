/* A lock-free list of free blocks, with atomics, a thread-local counter, a constructor and cleanup handlers. It uses one thread. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BLOCKS = 12, EMPTY = 0xffff };

static struct block {
    _Alignas(32) unsigned char bytes[40];
    _Atomic uint32_t next;
} blocks[BLOCKS];

/* The low half is the first free block. The high half counts changes, so that a stale head never matches. */
static _Atomic uint32_t head = EMPTY;
static atomic_int in_use = BLOCKS;
static _Thread_local unsigned long refusals;

static uint32_t after(uint32_t old, uint32_t index) { return ((old | EMPTY) + 1) | index; }

static void give(struct block *b) {
    uint32_t old = atomic_load_explicit(&head, memory_order_relaxed);
    do
        atomic_store_explicit(&b->next, old & EMPTY, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&head, &old, after(old, (uint32_t)(b - blocks)), memory_order_release, memory_order_relaxed));
    atomic_fetch_sub(&in_use, 1);
}

static struct block *take(void) {
    uint32_t old = atomic_load_explicit(&head, memory_order_acquire);
    while ((old & EMPTY) != EMPTY) {
        struct block *b = &blocks[old & EMPTY];
        if (atomic_compare_exchange_weak(&head, &old, after(old, b->next))) {
            in_use++;
            return b;
        }
    }
    refusals++;
    return NULL;
}

__attribute__((constructor)) static void fill(void) {
    for (int i = 0; i < BLOCKS; i++)
        give(&blocks[i]);
}

static void release(struct block **b) {
    if (*b)
        give(*b);
}

/* Holds a block at each level of a binary tree, and counts those that were handed out twice. */
static int nest(int depth) {
    __attribute__((cleanup(release))) struct block *b = take();
    if (!b)
        return depth != BLOCKS;
    memset(b->bytes, depth, sizeof b->bytes);
    int wrong = nest(depth + 1);
    wrong += nest(depth + 1);
    return wrong + (b->bytes[depth] != depth) + (in_use != depth + 1) + ((uintptr_t)b % 32 != 0);
}

int main(void) {
    int wrong = nest(0);
    printf("pool %lu\n", refusals);
    return wrong != 0 || in_use != 0 || refusals != 1ul << BLOCKS;
}
