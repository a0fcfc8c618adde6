/* Compiles patterns to a small program, and runs it by backtracking and on sets of states. The two must agree. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum op { LETTER, ANY, FORK, JUMP, ACCEPT };

/* Offsets are relative, so that code can be moved. */
struct program {
    struct step {
        enum op op;
        int argument;
    } steps[64];
    int size;
    const char *at;
};

static void insert(struct program *p, int where, enum op op, int argument) {
    memmove(p->steps + where + 1, p->steps + where, (size_t)(p->size++ - where) * sizeof *p->steps);
    p->steps[where] = (struct step){op, argument};
}

static void alternatives(struct program *p);

static void piece(struct program *p) {
    int start = p->size;
    char c = *p->at++;
    if (c == '(') {
        alternatives(p);
        p->at++;
    } else {
        insert(p, start, c == '.' ? ANY : LETTER, c);
    }
    c = *p->at;
    if (c == '+' || c == '*')
        insert(p, p->size, FORK, start - p->size);
    if (c == '?' || c == '*')
        insert(p, start, FORK, p->size - start + 1);
    p->at += c == '+' || c == '*' || c == '?';
}

static void alternatives(struct program *p) {
    int start = p->size;
    while (*p->at && *p->at != '|' && *p->at != ')')
        piece(p);
    if (*p->at == '|') {
        p->at++;
        insert(p, start, FORK, p->size - start + 2);
        int middle = p->size;
        alternatives(p);
        insert(p, middle, JUMP, p->size - middle + 1);
    }
}

static bool backtrack(const struct step *s, const char *text) {
    switch (s->op) {
    case LETTER: return *text == s->argument && backtrack(s + 1, text + 1);
    case ANY: return *text && backtrack(s + 1, text + 1);
    case FORK: return backtrack(s + 1, text) || backtrack(s + s->argument, text);
    case JUMP: return backtrack(s + s->argument, text);
    default: return !*text;
    }
}

static uint64_t reach(const struct program *p, uint64_t set, int at) {
    const struct step *s = &p->steps[at];
    if (set >> at & 1)
        return set;
    set |= UINT64_C(1) << at;
    if (s->op == FORK)
        set = reach(p, set, at + 1);
    return s->op == FORK || s->op == JUMP ? reach(p, set, at + s->argument) : set;
}

static bool simulate(const struct program *p, const char *text) {
    uint64_t now = reach(p, 0, 0);
    for (; *text; text++) {
        uint64_t next = 0;
        for (int at = 0; at < p->size; at++)
            if (now >> at & 1 && (p->steps[at].op == ANY || (p->steps[at].op == LETTER && p->steps[at].argument == *text)))
                next = reach(p, next, at + 1);
        now = next;
    }
    return now >> (p->size - 1) & 1;
}

int main(void) {
    /* How many of the 1,024 words of ten letters a and b each pattern matches. */
    static const struct {
        const char *pattern;
        int matches;
    } cases[] = {{".*", 1024}, {"a*b*", 11}, {"(a|b)*abb", 128}, {"(ab|ba)+", 32}, {"b?(a+b)*a*", 144}, {"(b|ab*a)*", 512}, {"c.*", 0}};
    int wrong = 0, total = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct program p = {.at = cases[i].pattern};
        int matches = 0;
        alternatives(&p);
        insert(&p, p.size, ACCEPT, 0);
        for (int n = 0; n < 1024; n++) {
            char word[11] = "";
            for (int bit = 0; bit < 10; bit++)
                word[bit] = "ab"[n >> bit & 1];
            bool found = simulate(&p, word);
            wrong += found != backtrack(p.steps, word);
            matches += found;
        }
        wrong += matches != cases[i].matches;
        total += matches;
    }
    printf("regex %d\n", total);
    return wrong != 0;
}
