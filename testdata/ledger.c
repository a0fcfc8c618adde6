/* A freestanding program with enough repetition for a search to gain on every machine.
   With -DTEST it has a main that exits with 0 only if the result is right. */

typedef struct { int id, balance, limit, flags; char name[12]; } Account;
typedef struct { Account accounts[8]; int count, refused; unsigned trail; } Ledger;

static void record(Ledger *l, int kind, int id, int amount) {
    l->trail = l->trail * 31u + (unsigned)kind;
    l->trail = l->trail * 31u + (unsigned)id;
    l->trail = l->trail * 31u + (unsigned)amount;
}

static Account *find(Ledger *l, int id) {
    for (int i = 0; i < l->count; i++)
        if (l->accounts[i].id == id) return &l->accounts[i];
    return 0;
}

static int refuse(Ledger *l, int why, int id) {
    l->refused++;
    record(l, 100 + why, id, l->refused);
    return -why;
}

int ledger_open(Ledger *l, int id, const char *name, int limit) {
    if (l->count == 8) return refuse(l, 1, id);
    if (find(l, id)) return refuse(l, 2, id);
    Account *a = &l->accounts[l->count++];
    int n = 0;
    for (; name[n] && n < 11; n++) a->name[n] = name[n] >= 'a' && name[n] <= 'z' ? name[n] - 32 : name[n];
    a->name[n] = 0;
    a->id = id, a->balance = 0, a->limit = limit, a->flags = 0;
    record(l, 1, id, limit);
    return 0;
}

int ledger_deposit(Ledger *l, int id, int amount) {
    Account *a = find(l, id);
    if (!a) return refuse(l, 3, id);
    if (amount <= 0) return refuse(l, 4, id);
    if (a->flags & 1) return refuse(l, 5, id);
    a->balance += amount;
    record(l, 2, id, amount);
    return a->balance;
}

int ledger_withdraw(Ledger *l, int id, int amount) {
    Account *a = find(l, id);
    if (!a) return refuse(l, 3, id);
    if (amount <= 0) return refuse(l, 4, id);
    if (a->flags & 1) return refuse(l, 5, id);
    if (a->balance - amount < -a->limit) return refuse(l, 6, id);
    a->balance -= amount;
    record(l, 3, id, amount);
    return a->balance;
}

void ledger_close_month(Ledger *l, int rate, int fee) {
    for (int i = 0; i < l->count; i++) {
        Account *a = &l->accounts[i];
        if (a->balance > 1000) {
            a->balance += a->balance * (rate + 1) / 128;
            record(l, 4, a->id, a->balance);
        } else if (a->balance >= 0) {
            a->balance += a->balance * rate / 128;
            record(l, 5, a->id, a->balance);
        } else {
            a->balance -= fee * 3 + rate;
            if (a->balance < -a->limit) a->flags |= 1;
            record(l, 6, a->id, a->balance);
        }
    }
}

unsigned ledger_run(Ledger *l, const char *script) {
    for (int id = 1; *script; script++) {
        switch (*script) {
        case 'o': ledger_open(l, id, script, 40 * id); break;
        case 'd': ledger_deposit(l, id, 700); break;
        case 'w': ledger_withdraw(l, id, 75); break;
        case 'm': ledger_close_month(l, 3, 9); break;
        default: id = *script - '0';
        }
    }
    return l->trail;
}

#ifdef TEST
int main(void) {
    static Ledger l;
    return ledger_run(&l, "oddw2owwmd3dod1mom") != 2996440717u;
}
#endif
