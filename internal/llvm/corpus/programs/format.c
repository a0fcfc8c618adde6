/* A small printf on va_list, checked against the C library's. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct sink {
    char text[160];
    size_t used;
};

struct style {
    int width, precision, longs;
    unsigned left : 1, zeros : 1, plus : 1;
};

static void put(struct sink *s, char c, int times) {
    while (times-- > 0 && s->used + 1 < sizeof s->text)
        s->text[s->used++] = c;
    s->text[s->used] = '\0';
}

static void field(struct sink *s, struct style st, char sign, const char *text, int length) {
    int gap = st.width - length - (sign != 0);
    put(s, ' ', st.left || st.zeros ? 0 : gap);
    put(s, sign, sign != 0);
    put(s, '0', st.zeros && !st.left ? gap : 0);
    for (int i = 0; i < length; i++)
        put(s, text[i], 1);
    put(s, ' ', st.left ? gap : 0);
}

static void number(struct sink *s, struct style st, char sign, unsigned long long n, unsigned base, int decimals) {
    char digits[32], *end = digits + sizeof digits, *p = end;
    for (int count = 1; n != 0 || count <= decimals + 1; count++, n /= base) {
        *--p = "0123456789abcdef"[n % base];
        if (count == decimals)
            *--p = '.';
    }
    field(s, st, sign, p, (int)(end - p));
}

static const char *count(const char *f, va_list *args, int *value) {
    if (*f == '*') {
        *value = va_arg(*args, int);
        return f + 1;
    }
    for (*value = 0; *f >= '0' && *f <= '9'; f++)
        *value = *value * 10 + (*f - '0');
    return f;
}

static void convert(struct sink *s, struct style st, char kind, va_list *args) {
    char positive = st.plus ? '+' : 0;
    switch (kind) {
    case 'd': {
        long long n = st.longs ? va_arg(*args, long long) : va_arg(*args, int);
        number(s, st, n < 0 ? '-' : positive, n < 0 ? 0 - (unsigned long long)n : (unsigned long long)n, 10, 0);
        break;
    }
    case 'u':
    case 'o':
    case 'x': {
        unsigned long long n = st.longs ? va_arg(*args, unsigned long long) : va_arg(*args, unsigned);
        number(s, st, 0, n, kind == 'u' ? 10 : kind == 'o' ? 8 : 16, 0);
        break;
    }
    case 'f': {
        double x = va_arg(*args, double), scaled = x < 0 ? -x : x;
        int decimals = st.precision < 0 ? 6 : st.precision;
        for (int i = 0; i < decimals; i++)
            scaled *= 10;
        number(s, st, x < 0 ? '-' : positive, (unsigned long long)(scaled + 0.5), 10, decimals);
        break;
    }
    case 's': {
        const char *text = va_arg(*args, const char *);
        int length = (int)strlen(text);
        field(s, st, 0, text, st.precision >= 0 && st.precision < length ? st.precision : length);
        break;
    }
    case 'c':
        kind = (char)va_arg(*args, int);
        /* fall through */
    default:
        field(s, st, 0, &kind, 1);
    }
}

static void format(struct sink *s, const char *f, va_list *args) {
    for (; *f; f++) {
        struct style st = {.precision = -1};
        if (*f != '%') {
            put(s, *f, 1);
            continue;
        }
        for (f++; *f == '-' || *f == '0' || *f == '+'; f++) {
            st.left |= *f == '-';
            st.zeros |= *f == '0';
            st.plus |= *f == '+';
        }
        f = count(f, args, &st.width);
        if (*f == '.')
            f = count(f + 1, args, &st.precision);
        for (; *f == 'l'; f++)
            st.longs++;
        convert(s, st, *f, args);
    }
}

static size_t written;

static int differs(const char *f, ...) {
    struct sink ours = {.used = 0};
    char theirs[sizeof ours.text];
    va_list args, again;
    va_start(args, f);
    va_copy(again, args);
    format(&ours, f, &args);
    vsnprintf(theirs, sizeof theirs, f, again);
    va_end(again);
    va_end(args);
    written += ours.used;
    return strcmp(ours.text, theirs) != 0;
}

int main(void) {
    int wrong = differs("100%% plain");
    wrong += differs("%lld %llu %llx", LLONG_MIN, ULLONG_MAX, 0xfeedfacecafeULL);
    wrong += differs("[%8s|%-8s|%.3s|%c]", "right", "left", "truncated", 'q');
    for (int n = -300; n <= 300; n += 7) {
        wrong += differs("%d|%+6d|%-6d|%06d|%*d", n, n, n, n, 9, n);
        wrong += differs("%u %o %08x", (unsigned)n, (unsigned)n, (unsigned)n);
        /* More of each kind than fit in registers. */
        wrong += differs("%.3f %d %9.3f %d %+.4f %d %f %d %.3f %d %.3f %d %.3f %.3f %.*f", n / 8.0, 1, n / 4.0, 2,
                         n / 16.0, 3, n * 1.5, 4, 0.125, 5, 0.25, 6, 0.375, 0.5, 1, n * 0.5);
    }
    printf("format %lu\n", (unsigned long)written);
    return wrong != 0;
}
