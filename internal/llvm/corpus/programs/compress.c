/* LZ77 followed by Huffman coding, checked by a round trip. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { TEXT = 12000, WINDOW = 4096, SHORTEST = 3, LONGEST = 34, END = 256, SYMBOLS = END + 2 + LONGEST - SHORTEST };

struct token {
    uint16_t symbol, distance;
};

struct bits {
    uint8_t bytes[2 * TEXT];
    size_t at;
};

static struct branch {
    uint32_t weight;
    int16_t parent, child[2];
} tree[2 * SYMBOLS];

static void write_bits(struct bits *b, unsigned value, int count) {
    for (; count-- > 0; b->at++)
        b->bytes[b->at / 8] |= (uint8_t)((value >> count & 1) << b->at % 8);
}

static unsigned read_bits(struct bits *b, int count) {
    unsigned value = 0;
    for (; count-- > 0; b->at++)
        value = value << 1 | (b->bytes[b->at / 8] >> b->at % 8 & 1);
    return value;
}

static unsigned hash(const uint8_t *p) { return (p[0] * 961u + p[1] * 31u + p[2]) % 1021; }

static int tokenize(const uint8_t *text, int size, struct token *out) {
    static int newest[1021], older[TEXT];
    int count = 0;
    memset(newest, 0xff, sizeof newest);
    for (int at = 0; at < size;) {
        int best = 1, distance = 0, tries = 16;
        int from = at + SHORTEST <= size ? newest[hash(text + at)] : -1;
        for (; from >= 0 && at - from < WINDOW && tries-- > 0; from = older[from]) {
            int length = 0;
            while (length < LONGEST && at + length < size && text[from + length] == text[at + length])
                length++;
            if (length >= SHORTEST && length > best) {
                best = length;
                distance = at - from;
            }
        }
        out[count++] = (struct token){(uint16_t)(distance ? END + 1 + best - SHORTEST : text[at]), (uint16_t)distance};
        for (; best-- > 0; at++) {
            if (at + SHORTEST <= size) {
                older[at] = newest[hash(text + at)];
                newest[hash(text + at)] = at;
            }
        }
    }
    out[count++] = (struct token){END, 0};
    return count;
}

static int lightest(int nodes) {
    int best = -1;
    for (int i = 0; i < nodes; i++)
        if (tree[i].weight && !tree[i].parent && (best < 0 || tree[i].weight < tree[best].weight))
            best = i;
    return best;
}

/* Joins the leaves, whose weights are set, and returns the root. */
static int grow(void) {
    for (int next = SYMBOLS;; next++) {
        for (int side = 0; side < 2; side++) {
            int child = lightest(next);
            if (child < 0)
                return tree[next].child[0];
            tree[child].parent = (int16_t)next;
            tree[next].child[side] = (int16_t)child;
            tree[next].weight += tree[child].weight;
        }
    }
}

static void write_symbol(struct bits *b, int node, int root) {
    if (node != root) {
        write_symbol(b, tree[node].parent, root);
        write_bits(b, tree[tree[node].parent].child[1] == node, 1);
    }
}

static int expand(struct bits *b, int root, uint8_t *out) {
    for (int size = 0;;) {
        int node = root;
        while (node >= SYMBOLS)
            node = tree[node].child[read_bits(b, 1)];
        if (node == END)
            return size;
        if (node < END) {
            out[size++] = (uint8_t)node;
            continue;
        }
        int distance = (int)read_bits(b, 12);
        for (int length = node - END - 1 + SHORTEST; length > 0; length--, size++)
            out[size] = out[size - distance];
    }
}

int main(void) {
    static const char *const words[] = {"the ", "linker ", "keeps ", "a ", "section ", "that ", "nothing ", "calls.\n", "zzzzzzzzzzzz"};
    static uint8_t text[TEXT], again[TEXT];
    static struct token tokens[TEXT + 1];
    static struct bits packed;
    uint32_t seed = 7;
    for (int at = 0; at < TEXT;) {
        seed = seed * 1103515245u + 12345;
        if (seed >> 28 == 0)
            text[at++] = (uint8_t)(seed >> 12);
        for (const char *p = words[(seed >> 16) % 9]; *p && at < TEXT; p++)
            text[at++] = (uint8_t)*p;
    }
    int count = tokenize(text, TEXT, tokens);
    for (int i = 0; i < count; i++)
        tree[tokens[i].symbol].weight++;
    int root = grow();
    for (int i = 0; i < count; i++) {
        write_symbol(&packed, tokens[i].symbol, root);
        if (tokens[i].distance)
            write_bits(&packed, tokens[i].distance, 12);
    }
    size_t bytes = (packed.at + 7) / 8;
    packed.at = 0;
    printf("compress %lu\n", (unsigned long)bytes);
    return expand(&packed, root, again) != TEXT || memcmp(text, again, TEXT) != 0 || bytes > TEXT / 2;
}
