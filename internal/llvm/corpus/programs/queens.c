/* Counts the ways to place n queens, by recursion on bit sets. */
#include <stdio.h>

static long place(unsigned board, unsigned columns, unsigned rising, unsigned falling) {
    long ways = columns == board;
    for (unsigned open = board & ~(columns | rising | falling); open != 0; open &= open - 1) {
        unsigned square = open & -open;
        ways += place(board, columns | square, (rising | square) << 1, (falling | square) >> 1);
    }
    return ways;
}

int main(void) {
    static const long known[] = {1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724};
    long ways = 0;
    int wrong = 0;
    for (int n = 0; n <= 10; n++) {
        ways = place((1u << n) - 1, 0, 0, 0);
        wrong += ways != known[n];
    }
    printf("queens %ld\n", ways);
    return wrong != 0;
}
