/* Converts between days and dates with divisions by constants, checked by counting the days one by one. */
#include <stdio.h>

struct date {
    short year;
    signed char month, day;
};

static int days_in(int year, int month) {
    switch (month) {
    case 2: return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    case 4:
    case 6:
    case 9:
    case 11: return 30;
    default: return 31;
    }
}

/* Years start in March here, which puts the leap day last. */
static long before_year(long year) { return year * 365 + year / 4 - year / 100 + year / 400; }
static int before_month(int since_march) { return (since_march * 306 + 5) / 10; }

static long number_of(struct date d) {
    return before_year(d.year - (d.month < 3)) + before_month((d.month + 9) % 12) + d.day - 1;
}

static struct date date_of(long number) {
    long year = number / 366;
    while (before_year(year + 1) <= number)
        year++;
    int rest = (int)(number - before_year(year)), month = rest / 31;
    month += before_month(month + 1) <= rest;
    return (struct date){(short)(year + (month >= 10)), (signed char)((month + 2) % 12 + 1), (signed char)(rest - before_month(month) + 1)};
}

int main(void) {
    const long a_friday = number_of((struct date){1999, 12, 31}), first = number_of((struct date){2000, 1, 1});
    long number = first;
    int wrong = 0, unlucky = 0;
    for (short year = 2000; year < 2400; year++) {
        for (signed char month = 1; month <= 12; month++) {
            for (signed char day = 1; day <= days_in(year, month); day++, number++) {
                struct date d = date_of(number);
                wrong += d.year != year || d.month != month || d.day != day || number_of(d) != number;
                unlucky += day == 13 && (number - a_friday) % 7 == 0;
            }
        }
    }
    printf("calendar %ld %d\n", number - first, unlucky);
    return wrong != 0 || number - first != 146097 || unlucky != 688;
}
