/* A Fourier transform on complex floats, checked against the direct sum and by transforming back. */
#include <complex.h>
#include <math.h>
#include <stdio.h>

enum { BITS = 8, SIZE = 1 << BITS };

static const float turn = 6.283185307f;

static float complex unit(float angle) { return cosf(angle) + sinf(angle) * I; }

static unsigned reversed(unsigned index) {
    unsigned result = 0;
    for (int bit = 0; bit < BITS; bit++, index >>= 1)
        result = result << 1 | (index & 1);
    return result;
}

static void transform(const float complex *in, float complex *out, int direction) {
    for (unsigned i = 0; i < SIZE; i++)
        out[reversed(i)] = direction > 0 ? in[i] / SIZE : in[i];
    for (int half = 1; half < SIZE; half *= 2) {
        for (int k = 0; k < half; k++) {
            float complex twiddle = unit(direction * turn * k / (2 * half));
            for (int i = k; i < SIZE; i += 2 * half) {
                float complex odd = twiddle * out[i + half];
                out[i + half] = out[i] - odd;
                out[i] += odd;
            }
        }
    }
}

int main(void) {
    static float complex signal[SIZE], spectrum[SIZE], back[SIZE];
    int wrong = 0, peak = 0;
    for (int i = 0; i < SIZE; i++)
        signal[i] = 2 * unit(turn * (37 * i % SIZE) / SIZE) + (i % 16 < 5 ? 0.5f : -0.25f);
    transform(signal, spectrum, -1);
    transform(spectrum, back, 1);
    for (int k = 0; k < SIZE; k++) {
        double complex direct = 0;
        for (int i = 0; i < SIZE; i++)
            direct += signal[i] * conjf(unit(turn * (k * i % SIZE) / SIZE));
        wrong += !(cabs(direct - spectrum[k]) < 1e-2 && cabsf(back[k] - signal[k]) < 1e-4f);
        if (cabsf(spectrum[k]) > cabsf(spectrum[peak]))
            peak = k;
    }
    printf("fft %d %.1f\n", peak, cabsf(spectrum[peak]));
    return wrong != 0 || peak != 37;
}
