/* A balanced tree on the heap, checked against a plain table after random edits. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEYS = 512 };

typedef struct node {
    struct node *child[2];
    int key, height;
} node;

static int height(const node *n) { return n ? n->height : 0; }
static int lean(const node *n) { return height(n->child[1]) - height(n->child[0]); }

static node *measured(node *n) {
    n->height = 1 + height(n->child[lean(n) > 0]);
    return n;
}

static node *lift(node *n, int side) {
    node *top = n->child[side];
    n->child[side] = top->child[!side];
    top->child[!side] = measured(n);
    return measured(top);
}

static node *balanced(node *n) {
    if (abs(lean(n)) < 2)
        return measured(n);
    int side = lean(n) > 0;
    if (lean(n->child[side]) == (side ? -1 : 1))
        n->child[side] = lift(n->child[side], !side);
    return lift(n, side);
}

static node *insert(node *n, int key) {
    if (!n) {
        if (!(n = malloc(sizeof *n)))
            abort();
        *n = (node){.key = key};
    } else if (key != n->key) {
        int side = key > n->key;
        n->child[side] = insert(n->child[side], key);
    }
    return balanced(n);
}

static node *erase(node *n, int key) {
    if (!n)
        return NULL;
    int side = key >= n->key;
    if (key == n->key) {
        node *next = n->child[1];
        if (!next) {
            next = n->child[0];
            free(n);
            return next;
        }
        while (next->child[0])
            next = next->child[0];
        key = n->key = next->key;
    }
    n->child[side] = erase(n->child[side], key);
    return balanced(n);
}

/* Counts the faults in a subtree that must hold exactly the present keys from low up to high. */
static int faults(const node *n, const char *present, int low, int high) {
    if (!n) {
        int missing = 0;
        while (low < high)
            missing += present[low++];
        return missing;
    }
    if (n->key < low || n->key >= high || !present[n->key] || abs(lean(n)) > 1)
        return 1;
    return faults(n->child[0], present, low, n->key) + faults(n->child[1], present, n->key + 1, high);
}

int main(void) {
    char present[KEYS] = {0};
    node *root = NULL;
    uint64_t seed = 88172645463325252u;
    long heights = 0;
    int wrong = 0;
    for (int i = 0; i < 20000; i++) {
        seed = seed * 6364136223846793005u + 1;
        int key = (int)(seed >> 40) % KEYS;
        present[key] = seed >> 62 != 0;
        root = (present[key] ? insert : erase)(root, key);
        heights += height(root);
        if (i % 100 == 0)
            wrong += faults(root, present, 0, KEYS);
    }
    while (root)
        root = erase(root, root->key);
    printf("avl %ld\n", heights);
    return wrong != 0;
}
