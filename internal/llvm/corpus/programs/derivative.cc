// Expression templates that differentiate at compile time, checked against dual numbers. All of it is small functions to inline.
#include <cstdio>

namespace {

template <class T> struct Dual {
    Dual(T value, T slope = 0) : value(value), slope(slope) {}
    friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
    friend Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
    T value, slope;
};

template <class A, class B> struct Sum;
template <class A, class B> struct Product;

template <class Self> struct Term {
    const Self &self() const { return static_cast<const Self &>(*this); }
    template <class B> Sum<Self, B> operator+(const Term<B> &b) const { return {{}, self(), b.self()}; }
    template <class B> Product<Self, B> operator*(const Term<B> &b) const { return {{}, self(), b.self()}; }
};

template <int N> struct Constant : Term<Constant<N>> {
    template <class T> T operator()(T) const { return T(N); }
    Constant<0> slope() const { return {}; }
};

struct Variable : Term<Variable> {
    template <class T> T operator()(T x) const { return x; }
    Constant<1> slope() const { return {}; }
};

template <class A, class B> struct Sum : Term<Sum<A, B>> {
    template <class T> T operator()(T x) const { return a(x) + b(x); }
    auto slope() const { return a.slope() + b.slope(); }
    A a;
    B b;
};

template <class A, class B> struct Product : Term<Product<A, B>> {
    template <class T> T operator()(T x) const { return a(x) * b(x); }
    auto slope() const { return a.slope() * b + a * b.slope(); }
    A a;
    B b;
};

template <int N, class E> auto power(const E &e) {
    if constexpr (N == 1)
        return e;
    else
        return e * power<N - 1>(e);
}

long total;

// The points are small whole numbers, so floating point is exact too.
template <class T, class E> int faults(const E &e) {
    int wrong = 0;
    for (int point = -9; point <= 12; point++) {
        const T x = static_cast<T>(point);
        const Dual<T> expected = e(Dual<T>(x, 1));
        wrong += e(x) != expected.value || e.slope()(x) != expected.slope;
        total += static_cast<long>(expected.slope);
    }
    return wrong;
}

template <class... Es> int faults_of_all(const Es &...es) { return (... + (faults<long>(es) + faults<double>(es))); }

} // namespace

int main() {
    const Variable x{};
    const int wrong = faults_of_all(x * x + Constant<3>{}, power<3>(x + Constant<-2>{}), (x * Constant<5>{} + Constant<1>{}) * power<2>(x));
    std::printf("derivative %ld\n", total);
    return wrong != 0;
}
