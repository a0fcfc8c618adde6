// A ledger whose transfers throw. Every destructor must run, in order, and every failure must roll back.
#include <cstdio>
#include <exception>

namespace {

struct Failure : std::exception {
    const char *what() const noexcept override { return "failure"; }
};

struct Overdrawn : Failure {
    explicit Overdrawn(long by) : by(by) {}
    const char *what() const noexcept override { return "overdrawn"; }
    long by;
};

template <class Key> struct Unknown : Failure {
    explicit Unknown(Key key) : key(key) {}
    Key key;
};

class Frame {
public:
    Frame() : level(++depth) {}
    Frame(const Frame &) = delete;
    ~Frame() { disorder += level != depth--; }
    static inline int depth = 0, disorder = 0;

private:
    int level;
};

template <class T> class Rollback {
public:
    explicit Rollback(T &value) : value(value), saved(value), pending(std::uncaught_exceptions()) {}
    ~Rollback() {
        if (std::uncaught_exceptions() > pending)
            value = saved;
    }

private:
    T &value;
    T saved;
    int pending;
};

template <class Key, class Amount, int Size> class Ledger {
public:
    explicit Ledger(Amount each) {
        for (Amount &balance : balances)
            balance = each;
    }

    // Each account in the chain pays the next, and takes a unit more each time.
    void pay(Key from, Amount amount, int hops) {
        Frame frame;
        Rollback<Amount> payer(at(from));
        at(from) -= amount;
        Key to = static_cast<Key>(from + 1);
        Rollback<Amount> payee(at(to));
        at(to) += amount;
        if (at(from) < 0)
            throw Overdrawn(static_cast<long>(-at(from)));
        if (amount == 13)
            throw 13;
        try {
            if (hops > 0)
                pay(to, amount + 1, hops - 1);
        } catch (Overdrawn &e) {
            e.by++;
            throw;
        }
    }

    bool operator==(const Ledger &other) const {
        for (int i = 0; i < Size; i++)
            if (balances[i] != other.balances[i])
                return false;
        return true;
    }

    Amount total() const {
        Amount sum = 0;
        for (Amount balance : balances)
            sum += balance;
        return sum;
    }

private:
    Amount &at(Key key) {
        if (key >= Size)
            throw Unknown<Key>(key);
        return balances[key];
    }

    Amount balances[Size];
};

long outcomes[4], shortfall;

template <class Key, class Amount, int Size> int exercise() {
    Ledger<Key, Amount, Size> ledger(60);
    int wrong = 0;
    for (int round = 0; round < 200; round++) {
        const auto before = ledger;
        int outcome = 0;
        try {
            ledger.pay(static_cast<Key>(round * 7 % Size), static_cast<Amount>(1 + round % 17), round % 4);
        } catch (const Unknown<Key> &e) {
            outcome = 1;
            wrong += e.key != Size;
        } catch (const std::exception &e) {
            outcome = 2;
            wrong += e.what()[0] != 'o';
            shortfall += dynamic_cast<const Overdrawn &>(e).by;
        } catch (...) {
            outcome = 3;
        }
        outcomes[outcome]++;
        wrong += (ledger == before) != (outcome != 0) || ledger.total() != 60 * Size;
    }
    return wrong;
}

} // namespace

int main() {
    int wrong = exercise<unsigned char, int, 5>();
    wrong += exercise<long, double, 9>();
    for (long count : outcomes)
        wrong += count == 0;
    std::printf("exceptions %ld %ld %ld %ld %ld\n", outcomes[0], outcomes[1], outcomes[2], outcomes[3], shortfall);
    return wrong != 0 || Frame::depth != 0 || Frame::disorder != 0;
}
