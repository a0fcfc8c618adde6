// Templates, virtual calls and exceptions, with no header. It exits with 0 only if the result is right.

namespace geometry {

struct Degenerate { int side; };

struct Shape {
    virtual ~Shape() {}
    virtual int area() const = 0;
};

static int positive(int side) {
    if (side <= 0) throw Degenerate{side};
    return side;
}

struct Box : Shape {
    int w, h;
    Box(int w, int h) : w(positive(w)), h(positive(h)) {}
    int area() const override { return w * h; }
};

struct Wedge : Shape {
    int w, h;
    Wedge(int w, int h) : w(positive(w)), h(positive(h)) {}
    int area() const override { return w * h / 2; }
};

template <class T, int N> struct Pile {
    T *items[N];
    int count = 0;
    ~Pile() { while (count) delete items[--count]; }
    void add(T *item) {
        if (count == N) delete item;
        else items[count++] = item;
    }
};

int total(const int *sides, int n) {
    Pile<Shape, 4> pile;
    int sum = 0;
    for (int i = 0; i + 1 < n; i++) {
        try {
            if (i % 2) pile.add(new Box(sides[i], sides[i + 1]));
            else pile.add(new Wedge(sides[i], sides[i + 1]));
        } catch (const Degenerate &d) {
            sum += 1000 * d.side;
        }
    }
    for (int i = 0; i < pile.count; i++) sum += pile.items[i]->area();
    return sum;
}

int largest(const int *sides, int rows, int columns) {
    int best = 0;
    for (int r = 0; r < rows; r++)
        for (int c = 0; c + 1 < columns; c++) {
            const int *at = sides + r * columns + c;
            if (at[0] > 0 && at[1] > 0 && Box(at[0], at[1]).area() > best) best = Box(at[0], at[1]).area();
        }
    return best;
}

} // namespace geometry

int main(int argc, char **) {
    int sides[] = {argc + 3, 5, 2, -1, 6, 7, 8, 9};
    return geometry::total(sides, 8) != 10 + 10 - 2000 + 21 + 56 || geometry::largest(sides, 2, 4) != 72;
}
