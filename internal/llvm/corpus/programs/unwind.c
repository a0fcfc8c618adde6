/* A calculator that reports errors with longjmp, through nested handlers. */
#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>

enum error { FINE, SYNTAX, DIVISION, TOO_DEEP, RANGE };

static struct handler {
    jmp_buf where;
    struct handler *outer;
} *innermost;
static enum error raised;
static const char *at;

static _Noreturn void fail(enum error e) {
    raised = e;
    longjmp(innermost->where, 1);
}

static void expect(char c) {
    if (*at != c)
        fail(SYNTAX);
    at++;
}

static long bounded(long long value) {
    if (value < -1000000 || value > 1000000)
        fail(RANGE);
    return (long)value;
}

static long sum(int depth);

/* [e] is e, or 0 if e divides by zero. Other errors go on outwards. */
static long guarded(int depth) {
    struct handler h = {.outer = innermost};
    const char *volatile start = at;
    volatile long value = 0;
    innermost = &h;
    if (setjmp(h.where) == 0) {
        value = sum(depth + 1);
    } else if (raised == DIVISION) {
        int open = 0;
        for (at = start; *at && (*at != ']' || open); at++)
            open += (*at == '[') - (*at == ']');
    } else {
        innermost = innermost->outer;
        fail(raised);
    }
    innermost = innermost->outer;
    expect(']');
    return value;
}

static long atom(int depth) {
    long value = 0;
    if (depth > 6)
        fail(TOO_DEEP);
    switch (*at) {
    case '-':
        at++;
        return -atom(depth + 1);
    case '[':
        at++;
        return guarded(depth);
    case '(':
        at++;
        value = sum(depth + 1);
        expect(')');
        return value;
    }
    if (!isdigit((unsigned char)*at))
        fail(SYNTAX);
    while (isdigit((unsigned char)*at))
        value = bounded(value * 10LL + (*at++ - '0'));
    return value;
}

static long product(int depth) {
    long value = atom(depth);
    while (*at == '*' || *at == '/') {
        char op = *at++;
        long right = atom(depth);
        if (op == '/' && right == 0)
            fail(DIVISION);
        value = bounded(op == '*' ? (long long)value * right : value / right);
    }
    return value;
}

static long sum(int depth) {
    long value = product(depth);
    while (*at == '+' || *at == '-') {
        int sign = *at++ == '+' ? 1 : -1;
        value = bounded(value + sign * product(depth));
    }
    return value;
}

static enum error evaluate(const char *text, long *value) {
    struct handler h = {.outer = NULL};
    innermost = &h;
    at = text;
    if (setjmp(h.where) == 0) {
        long result = sum(0);
        expect('\0');
        *value = result;
        raised = FINE;
    }
    innermost = NULL;
    return raised;
}

int main(void) {
    static const struct {
        const char *text;
        enum error error;
        long value;
    } cases[] = {
        {"1+2*3", FINE, 7},          {"(1+2)*-3", FINE, -9},    {"100/7/2", FINE, 7},
        {"5/(3-3)", DIVISION, 0},    {"4+[1/0]+2", FINE, 6},    {"[8/[1/0]]+[9/3]", FINE, 3},
        {"[[2*]]", SYNTAX, 0},       {"(1", SYNTAX, 0},         {"2 2", SYNTAX, 0},
        {"[((((((1))))))]", TOO_DEEP, 0}, {"[[1001*1001]]", RANGE, 0}, {"", SYNTAX, 0},
    };
    long total = 0;
    int wrong = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        long value = 0;
        enum error e = evaluate(cases[i].text, &value);
        wrong += e != cases[i].error || value != cases[i].value;
        total = total * 3 + value + e;
    }
    printf("unwind %ld\n", total);
    return wrong != 0;
}
