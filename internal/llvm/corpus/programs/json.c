/* Parses JSON into tagged unions and prints it in a compact form, which must match a table. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind { WORD, NUMBER, STRING, ARRAY, OBJECT };

struct value {
    enum kind kind;
    const char *key;
    struct value *next;
    union {
        const char *text;
        double number;
        struct value *first;
    };
};

struct parser {
    const char *at;
    struct value values[64];
    char letters[256], *letter;
    int used;
};

static bool take(struct parser *p, char c) {
    p->at += strspn(p->at, " \t\r\n");
    if (*p->at != c)
        return false;
    p->at += c != '\0';
    return true;
}

static bool unicode(struct parser *p) {
    unsigned code = 0;
    for (int i = 0; i < 4; i++, p->at++) {
        int c = *p->at;
        if (c >= '0' && c <= '9')
            code = code * 16 + (unsigned)(c - '0');
        else if ((c | 32) >= 'a' && (c | 32) <= 'f')
            code = code * 16 + (unsigned)((c | 32) - 'a' + 10);
        else
            return false;
    }
    int more = (code >= 0x80) + (code >= 0x800);
    *p->letter++ = (char)("\x00\xc0\xe0"[more] | (char)(code >> 6 * more));
    while (more-- > 0)
        *p->letter++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return true;
}

static const char *string(struct parser *p) {
    const char *start = p->letter;
    for (char c; (c = *p->at++) != '"';) {
        if ((unsigned char)c < ' ')
            return NULL;
        if (c == '\\') {
            switch (c = *p->at++) {
            case 'b': c = '\b'; break;
            case 'f': c = '\f'; break;
            case 'n': c = '\n'; break;
            case 'r': c = '\r'; break;
            case 't': c = '\t'; break;
            case '"':
            case '/':
            case '\\': break;
            case 'u':
                if (unicode(p))
                    continue;
                /* fall through */
            default: return NULL;
            }
        }
        *p->letter++ = c;
    }
    *p->letter++ = '\0';
    return start;
}

static struct value *parse(struct parser *p);

static bool members(struct parser *p, struct value *v, char close) {
    struct value **link = &v->first;
    *link = NULL;
    if (take(p, close))
        return true;
    do {
        const char *key = NULL;
        if (v->kind == OBJECT && !(take(p, '"') && (key = string(p)) && take(p, ':')))
            return false;
        if (!(*link = parse(p)))
            return false;
        (*link)->key = key;
        link = &(*link)->next;
    } while (take(p, ','));
    return take(p, close);
}

static struct value *parse(struct parser *p) {
    static const char *const words[] = {"true", "false", "null"};
    struct value *v = &p->values[p->used++];
    char *end;
    if (take(p, '[')) {
        v->kind = ARRAY;
        return members(p, v, ']') ? v : NULL;
    }
    if (take(p, '{')) {
        v->kind = OBJECT;
        return members(p, v, '}') ? v : NULL;
    }
    if (take(p, '"')) {
        v->kind = STRING;
        return (v->text = string(p)) ? v : NULL;
    }
    for (int i = 0; i < 3; i++) {
        if (strncmp(p->at, words[i], strlen(words[i])) == 0) {
            p->at += strlen(words[i]);
            v->kind = WORD;
            v->text = words[i];
            return v;
        }
    }
    v->kind = NUMBER;
    v->number = strtod(p->at, &end);
    if (end == p->at)
        return NULL;
    p->at = end;
    return v;
}

static char *quote(char *out, const char *text) {
    *out++ = '"';
    for (; *text; text++) {
        if ((unsigned char)*text < ' ')
            out += sprintf(out, "\\u%04x", (unsigned)*text);
        else
            out += sprintf(out, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
    }
    *out++ = '"';
    return out;
}

static char *print(char *out, const struct value *v) {
    if (v->key) {
        out = quote(out, v->key);
        *out++ = ':';
    }
    switch (v->kind) {
    case WORD: return out + sprintf(out, "%s", v->text);
    case NUMBER: return out + sprintf(out, "%g", v->number);
    case STRING: return quote(out, v->text);
    default: break;
    }
    *out++ = v->kind == ARRAY ? '[' : '{';
    for (const struct value *m = v->first; m; m = m->next) {
        out = print(out, m);
        if (m->next)
            *out++ = ',';
    }
    *out++ = v->kind == ARRAY ? ']' : '}';
    return out;
}

int main(void) {
    static const char *const cases[][2] = {
        {" [ 1 , 2.50 , -3e2 ] ", "[1,2.5,-300]"},
        {"{ \"a\" : { \"b\" : [ ] , \"c\" : { } } , \"d\" : null }", "{\"a\":{\"b\":[],\"c\":{}},\"d\":null}"},
        {"[true,\n\tfalse,[[[0]]]]", "[true,false,[[[0]]]]"},
        {"\"\\t\\/\\\\\\\"\\b\\f\\n\\r\"", "\"\\u0009/\\\\\\\"\\u0008\\u000c\\u000a\\u000d\""},
        {"\"\\u0041\\u00e9\\u20AC\"", "\"A\xc3\xa9\xe2\x82\xac\""},
        {"[1,]", ""}, {"{\"a\" 1}", ""}, {"{1:2}", ""}, {"\"open", ""}, {"\"\\u12g4\"", ""}, {"nul", ""}, {"1 2", ""},
    };
    int wrong = 0, values = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct parser p = {.at = cases[i][0]};
        char out[256] = "";
        p.letter = p.letters;
        struct value *v = parse(&p);
        if (v && take(&p, '\0'))
            *print(out, v) = '\0';
        wrong += strcmp(out, cases[i][1]) != 0;
        values += p.used;
    }
    printf("json %d\n", values);
    return wrong != 0;
}
