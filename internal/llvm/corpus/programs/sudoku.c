/* Solves a sudoku by backtracking on the most constrained cell, and checks the rules. */
#include <stdbool.h>
#include <stdio.h>

static struct {
    unsigned short row[9], column[9], box[9];
    unsigned char cell[81];
    long guesses;
} s;

static int box_of(int at) { return at / 27 * 3 + at % 9 / 3; }

static void toggle(int at, int digit) {
    s.row[at / 9] ^= 1u << digit;
    s.column[at % 9] ^= 1u << digit;
    s.box[box_of(at)] ^= 1u << digit;
    s.cell[at] ^= digit;
}

static bool solve(void) {
    int best = -1, fewest = 10;
    unsigned choices = 0;
    for (int at = 0; at < 81 && fewest > 1; at++) {
        unsigned open = 0x3feu & ~(unsigned)(s.row[at / 9] | s.column[at % 9] | s.box[box_of(at)]);
        if (!s.cell[at] && __builtin_popcount(open) < fewest) {
            best = at;
            choices = open;
            fewest = __builtin_popcount(open);
        }
    }
    for (int digit = 9; digit >= 1; digit--) {
        if (choices >> digit & 1) {
            s.guesses++;
            toggle(best, digit);
            if (solve())
                return true;
            toggle(best, digit);
        }
    }
    return best < 0;
}

/* One digit of a full grid, or 0 where the puzzle leaves it out. */
static int clue(int at) { return at * at % 13 < 3 ? (at / 9 * 3 + at / 27 + at) % 9 + 1 : 0; }

int main(void) {
    for (int at = 0; at < 81; at++)
        if (clue(at))
            toggle(at, clue(at));
    int wrong = !solve();
    for (int a = 0; a < 81; a++) {
        wrong += s.cell[a] < 1 || s.cell[a] > 9 || (clue(a) && s.cell[a] != clue(a));
        for (int b = 0; b < a; b++)
            wrong += s.cell[a] == s.cell[b] && (a / 9 == b / 9 || a % 9 == b % 9 || box_of(a) == box_of(b));
    }
    printf("sudoku %ld\n", s.guesses);
    return wrong != 0;
}
