// Virtual calls, virtual bases, casts and pointers to members. Each shape's area is checked by sampling it.
#include <cstdio>

namespace {

struct Point {
    double x, y;
};

int alive;

struct Counted {
    Counted() { alive++; }
    Counted(const Counted &) = delete;
    virtual ~Counted() { alive--; }
};

struct Shape : virtual Counted {
    virtual double area() const = 0;
    virtual bool holds(Point) const = 0;
    double sampled() const {
        int inside = 0;
        for (int i = -100; i < 100; i++)
            for (int j = -100; j < 100; j++)
                inside += holds({(i + 0.5) / 20, (j + 0.5) / 20});
        return inside / 400.0;
    }
};

struct Resizable : virtual Counted {
    virtual Resizable &grow(double factor) = 0;
};

class Disc : public Shape, public Resizable {
public:
    explicit Disc(double radius) : radius(radius) {}
    double area() const override { return 3.14159265358979 * radius * radius; }
    bool holds(Point p) const override { return p.x * p.x + p.y * p.y <= radius * radius; }
    Disc &grow(double factor) override {
        radius *= factor;
        return *this;
    }

private:
    double radius;
};

class Box final : public Resizable, public Shape {
public:
    explicit Box(Point corner) : corner(corner) {}
    double area() const override { return 4 * corner.x * corner.y; }
    bool holds(Point p) const override { return p.x * p.x <= corner.x * corner.x && p.y * p.y <= corner.y * corner.y; }
    Box &grow(double factor) override {
        corner = {corner.x * factor, corner.y * factor};
        return *this;
    }

private:
    Point corner;
};

// The hole must lie inside the shape. Both are owned.
class Holed : public Shape {
public:
    Holed(Shape *whole, Shape *hole) : whole(whole), hole(hole) {}
    ~Holed() override {
        delete whole;
        delete hole;
    }
    double area() const override { return whole->area() - hole->area(); }
    bool holds(Point p) const override { return whole->holds(p) && !hole->holds(p); }

private:
    Shape *whole, *hole;
};

const Shape &unit() {
    static const Box box({0.5, 0.5});
    return box;
}

} // namespace

int main() {
    double (Shape::*const ways[])() const = {&Shape::area, &Shape::sampled};
    Shape *shapes[] = {new Disc(1.5), new Box({2, 1}), new Holed(new Box({4, 3}), new Holed(new Disc(2), new Box({1, 1})))};
    double total = 0;
    int wrong = alive != 7, resized = 0;
    for (Shape *shape : shapes) {
        if (auto *resizable = dynamic_cast<Resizable *>(shape)) {
            resizable->grow(4).grow(0.5);
            resized++;
        }
        double areas[2];
        for (int i = 0; i < 2; i++)
            areas[i] = (shape->*ways[i])() / (unit().*ways[i])();
        wrong += !(areas[0] > 0.99 * areas[1] && areas[0] < 1.01 * areas[1]);
        total += areas[0];
        delete static_cast<Counted *>(shape);
    }
    std::printf("shapes %.4f\n", total);
    return wrong != 0 || resized != 2 || alive != 1;
}
