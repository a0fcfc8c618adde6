/* Inverts matrices by elimination, in loop nests over variable-length arrays. A times its inverse must be I. */
#include <math.h>
#include <stdio.h>

static void multiply(int n, double a[n][n], double b[n][n], double out[restrict n][n]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            out[i][j] = 0;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                out[i][j] += a[i][k] * b[k][j];
    }
}

/* Returns the determinant. */
static double invert(int n, double a[n][n], double inverse[n][n]) {
    double wide[n][2 * n], determinant = 1;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            wide[i][j] = a[i][j];
            wide[i][n + j] = i == j;
        }
    }
    for (int column = 0; column < n; column++) {
        int best = column;
        for (int i = column + 1; i < n; i++)
            if (fabs(wide[i][column]) > fabs(wide[best][column]))
                best = i;
        double pivot = wide[best][column];
        determinant *= best == column ? pivot : -pivot;
        for (int j = 0; j < 2 * n; j++) {
            double held = wide[best][j];
            wide[best][j] = wide[column][j];
            wide[column][j] = held / pivot;
        }
        for (int i = 0; i < n; i++) {
            double factor = wide[i][column];
            if (i != column)
                for (int j = column; j < 2 * n; j++)
                    wide[i][j] -= factor * wide[column][j];
        }
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            inverse[i][j] = wide[i][n + j];
    return determinant;
}

int main(void) {
    double trace = 0;
    int wrong = 0;
    for (int n = 1; n <= 40; n += 3) {
        double a[n][n], inverse[n][n], product[n][n];
        /* The large entries lie off the diagonal, so rows must be swapped. */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                a[i][j] = (i * 7 + j * 13) % 11 / 11.0 - 0.5 + (j == (i + 1) % n ? n : 0);
        double determinant = invert(n, a, inverse);
        multiply(n, a, inverse, product);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                wrong += !(fabs(product[i][j] - (i == j)) < 1e-10);
        wrong += !(fabs(determinant * invert(n, inverse, product) - 1) < 1e-9);
        for (int i = 0; i < n; i++)
            trace += inverse[i][i];
    }
    printf("matrix %.5f\n", trace);
    return wrong != 0;
}
