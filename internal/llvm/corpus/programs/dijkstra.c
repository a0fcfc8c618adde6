/* Shortest paths with a binary heap, checked against Bellman-Ford, Floyd-Warshall and by walking each path back. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>

enum { NODES = 96, EDGES = 640, NONE = -1, FAR = INT_MAX / 2 };

struct edge {
    int from, to, length, next;
};

struct graph {
    int first[NODES];
    struct edge edges[EDGES];
    int count;
};

struct heap {
    struct item {
        int node, distance;
    } items[EDGES + 1];
    int size;
};

static uint32_t seed = 2463534242u;

static int draw(int below) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return (int)(seed % (uint32_t)below);
}

static void connect(struct graph *g, int from, int to, int length) {
    g->edges[g->count] = (struct edge){from, to, length, g->first[from]};
    g->first[from] = g->count++;
}

static void build(struct graph *g) {
    g->count = 0;
    for (int n = 0; n < NODES; n++)
        g->first[n] = NONE;
    /* A ring makes every node reachable. */
    for (int n = 0; n < NODES; n++)
        connect(g, n, (n + 1) % NODES, 50 + draw(50));
    while (g->count < EDGES) {
        int from = draw(NODES);
        int to = draw(NODES);
        if (from != to)
            connect(g, from, to, 1 + draw(200));
    }
}

static void push(struct heap *h, int node, int distance) {
    int at = h->size++;
    while (at > 0 && h->items[(at - 1) / 2].distance > distance) {
        h->items[at] = h->items[(at - 1) / 2];
        at = (at - 1) / 2;
    }
    h->items[at].node = node;
    h->items[at].distance = distance;
}

static struct item pop(struct heap *h) {
    struct item top = h->items[0], last = h->items[--h->size];
    int at = 0;
    for (int child = 1; child < h->size; child = 2 * at + 1) {
        if (child + 1 < h->size && h->items[child + 1].distance < h->items[child].distance)
            child++;
        if (last.distance <= h->items[child].distance)
            break;
        h->items[at] = h->items[child];
        at = child;
    }
    h->items[at] = last;
    return top;
}

static void dijkstra(const struct graph *g, int source, int *distance, int *via) {
    static struct heap h;
    for (int n = 0; n < NODES; n++) {
        distance[n] = FAR;
        via[n] = NONE;
    }
    distance[source] = 0;
    push(&h, source, 0);
    while (h.size > 0) {
        struct item near = pop(&h);
        if (near.distance > distance[near.node])
            continue;
        for (int i = g->first[near.node]; i != NONE; i = g->edges[i].next) {
            const struct edge *e = &g->edges[i];
            if (near.distance + e->length < distance[e->to]) {
                distance[e->to] = near.distance + e->length;
                via[e->to] = i;
                push(&h, e->to, distance[e->to]);
            }
        }
    }
}

static void bellman_ford(const struct graph *g, int source, int *distance) {
    for (int n = 0; n < NODES; n++)
        distance[n] = n == source ? 0 : FAR;
    for (int changed = 1; changed;) {
        changed = 0;
        for (const struct edge *e = g->edges; e < g->edges + g->count; e++) {
            if (distance[e->from] + e->length < distance[e->to]) {
                distance[e->to] = distance[e->from] + e->length;
                changed = 1;
            }
        }
    }
}

static void floyd_warshall(const struct graph *g, int table[NODES][NODES]) {
    for (int from = 0; from < NODES; from++) {
        for (int to = 0; to < NODES; to++)
            table[from][to] = from == to ? 0 : FAR;
        for (int i = g->first[from]; i != NONE; i = g->edges[i].next)
            if (g->edges[i].length < table[from][g->edges[i].to])
                table[from][g->edges[i].to] = g->edges[i].length;
    }
    for (int through = 0; through < NODES; through++) {
        for (int from = 0; from < NODES; from++) {
            for (int to = 0; to < NODES; to++) {
                int detour = table[from][through] + table[through][to];
                if (detour < table[from][to])
                    table[from][to] = detour;
            }
        }
    }
}

static int walk_back(const struct graph *g, const int *via, int node) {
    int length = 0;
    for (; via[node] != NONE; node = g->edges[via[node]].from)
        length += g->edges[via[node]].length;
    return length;
}

int main(void) {
    static struct graph g;
    static int table[NODES][NODES];
    int distance[NODES], expected[NODES], via[NODES], wrong = 0;
    long total = 0;
    build(&g);
    floyd_warshall(&g, table);
    for (int source = 0; source < NODES; source++) {
        dijkstra(&g, source, distance, via);
        bellman_ford(&g, source, expected);
        for (int n = 0; n < NODES; n++) {
            wrong += distance[n] != expected[n] || distance[n] != table[source][n];
            wrong += walk_back(&g, via, n) != distance[n];
            total += distance[n];
        }
    }
    printf("dijkstra %ld\n", total);
    return wrong != 0;
}
