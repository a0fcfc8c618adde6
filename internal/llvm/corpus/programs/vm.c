/* A stack machine that dispatches by computed goto, checked against the same loops in C. */
#include <stdint.h>
#include <stdio.h>

enum { PUSH, LOAD, STORE, ADD, SUB, MUL, DIV, MOD, LESS, JUMP, UNLESS, DUP, SWAP, DROP, CALL, RETURN, HALT };

uint32_t interpret(const uint8_t *code, uint32_t argument) {
    static const void *const handlers[] = {
        &&push, &&load, &&store, &&add, &&sub, &&mul, &&div, &&mod, &&less,
        &&jump, &&unless, &&dup, &&swap, &&drop, &&call, &&ret, &&halt,
    };
    uint32_t stack[64], variables[4] = {argument}, *top = stack, held;
    const uint8_t *pc = code, *returns[32];
    int depth = 0;
#define NEXT goto *handlers[*pc++]
#define BINARY(op) top--; top[-1] = top[-1] op top[0]; NEXT
    NEXT;
push:   *top++ = *pc++; NEXT;
load:   *top++ = variables[*pc++]; NEXT;
store:  variables[*pc++] = *--top; NEXT;
add:    BINARY(+);
sub:    BINARY(-);
mul:    BINARY(*);
div:    BINARY(/);
mod:    BINARY(%);
less:   BINARY(<);
jump:   pc = code + *pc; NEXT;
unless: pc = *--top ? pc + 1 : code + *pc; NEXT;
dup:    top[0] = top[-1]; top++; NEXT;
swap:   held = top[-1]; top[-1] = top[-2]; top[-2] = held; NEXT;
drop:   top--; NEXT;
call:   returns[depth++] = pc + 1; pc = code + *pc; NEXT;
ret:    pc = returns[--depth]; NEXT;
halt:   return top[-1];
}

static const uint8_t collatz_code[] = {
    /*  0 */ PUSH, 1, LOAD, 0, LESS, UNLESS, 41,
    /*  7 */ LOAD, 0, DUP, PUSH, 2, MOD, UNLESS, 23,
    /* 15 */ PUSH, 3, MUL, PUSH, 1, ADD, JUMP, 26,
    /* 23 */ PUSH, 2, DIV,
    /* 26 */ STORE, 0, LOAD, 1, PUSH, 1, ADD, DUP, STORE, 1, DUP, DROP, DROP, JUMP, 0,
    /* 41 */ LOAD, 1, HALT,
};

static const uint8_t fibonacci_code[] = {
    /*  0 */ LOAD, 0, CALL, 5, HALT,
    /*  5 */ DUP, PUSH, 1, SWAP, LESS, UNLESS, 25,
    /* 12 */ DUP, PUSH, 1, SUB, CALL, 5, SWAP, PUSH, 2, SUB, CALL, 5, ADD,
    /* 25 */ RETURN,
};

int main(void) {
    uint32_t total = 0;
    int wrong = 0;
    for (uint32_t start = 1; start < 1000; start++) {
        uint32_t steps = 0;
        for (uint32_t n = start; n > 1; n = n % 2 ? 3 * n + 1 : n / 2)
            steps++;
        wrong += interpret(collatz_code, start) != steps;
        total += steps;
    }
    for (uint32_t n = 0, a = 0, b = 1; n <= 20; n++, b += a, a = b - a) {
        uint32_t got = interpret(fibonacci_code, n);
        wrong += got != a;
        total += got;
    }
    printf("vm %lu\n", (unsigned long)total);
    return wrong != 0;
}
