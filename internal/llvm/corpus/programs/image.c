/* Filters on 8-bit pixels with saturation and vector types, each checked against a second way to compute it. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 96, HEIGHT = 64 };

typedef uint8_t image[HEIGHT][WIDTH];
typedef uint8_t lanes __attribute__((vector_size(16)));

static inline int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
static inline int pixel(image in, int y, int x) { return in[clamp(y, 0, HEIGHT - 1)][clamp(x, 0, WIDTH - 1)]; }

static void convolve(image in, image out, const int8_t kernel[3][3], int divisor) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            int sum = divisor / 2;
            for (int i = 0; i < 3; i++)
                for (int j = 0; j < 3; j++)
                    sum += kernel[i][j] * pixel(in, y + i - 1, x + j - 1);
            out[y][x] = (uint8_t)clamp(sum / divisor, 0, 255);
        }
    }
}

static void blur_in_two_passes(image in, image out) {
    for (int y = 0; y < HEIGHT; y++) {
        uint16_t sums[WIDTH + 2];
        for (int x = -1; x <= WIDTH; x++)
            sums[x + 1] = (uint16_t)(pixel(in, y - 1, x) + 2 * pixel(in, y, x) + pixel(in, y + 1, x));
        for (int x = 0; x < WIDTH; x++)
            out[y][x] = (uint8_t)((sums[x] + 2 * sums[x + 1] + sums[x + 2] + 8) >> 4);
    }
}

static void add_saturating(image a, image b, image out) {
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x += (int)sizeof(lanes)) {
            lanes p, q;
            memcpy(&p, &a[y][x], sizeof p);
            memcpy(&q, &b[y][x], sizeof q);
            q += p;
            q |= (lanes)(q < p);
            memcpy(&out[y][x], &q, sizeof q);
        }
    }
}

int main(void) {
    static const int8_t blur[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}}, edges[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};
    static image photo, soft, again, outline, sum;
    unsigned histogram[4] = {0};
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            photo[y][x] = (uint8_t)((x - 40) * (x - 40) + (y - 30) * (y - 30) < 400 ? 220 - y : (x ^ y) * 3);
    convolve(photo, soft, blur, 16);
    blur_in_two_passes(photo, again);
    int wrong = memcmp(soft, again, sizeof soft) != 0;
    convolve(soft, outline, edges, 1);
    add_saturating(soft, outline, sum);
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            wrong += sum[y][x] != clamp(soft[y][x] + outline[y][x], 0, 255);
            histogram[sum[y][x] >> 6]++;
        }
    }
    printf("image %u %u %u %u\n", histogram[0], histogram[1], histogram[2], histogram[3]);
    return wrong != 0;
}
