/* Planets under gravity, with structs passed by value. Energy and momentum must be kept. */
#include <math.h>
#include <stdio.h>

enum { BODIES = 6, STEPS = 4000 };

typedef struct {
    double x, y, z;
} vector;

static struct {
    vector place, speed;
    double mass;
} bodies[BODIES];

static vector add(vector a, vector b) { return (vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static vector scale(vector a, double k) { return (vector){a.x * k, a.y * k, a.z * k}; }
static double dot(vector a, vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static vector between(int i, int j) { return add(bodies[j].place, scale(bodies[i].place, -1)); }

static void kick(double dt) {
    for (int i = 0; i < BODIES; i++) {
        for (int j = 0; j < i; j++) {
            vector d = between(i, j);
            double squared = dot(d, d), pull = dt / (squared * sqrt(squared));
            bodies[i].speed = add(bodies[i].speed, scale(d, pull * bodies[j].mass));
            bodies[j].speed = add(bodies[j].speed, scale(d, -pull * bodies[i].mass));
        }
    }
}

static void step(double dt) {
    kick(dt / 2);
    for (int i = 0; i < BODIES; i++)
        bodies[i].place = add(bodies[i].place, scale(bodies[i].speed, dt));
    kick(dt / 2);
}

static double energy(void) {
    double e = 0;
    for (int i = 0; i < BODIES; i++) {
        e += bodies[i].mass * dot(bodies[i].speed, bodies[i].speed) / 2;
        for (int j = 0; j < i; j++)
            e -= bodies[i].mass * bodies[j].mass / sqrt(dot(between(i, j), between(i, j)));
    }
    return e;
}

static vector momentum(void) {
    vector p = {0, 0, 0};
    for (int i = 0; i < BODIES; i++)
        p = add(p, scale(bodies[i].speed, bodies[i].mass));
    return p;
}

int main(void) {
    bodies[0].mass = 1;
    for (int i = 1; i < BODIES; i++) {
        double radius = pow(1.7, i - 1), angle = 2.4 * i;
        bodies[i].mass = 1e-4 * i;
        bodies[i].place = scale((vector){cos(angle), sin(angle), 0.01 * i}, radius);
        bodies[i].speed = scale((vector){-sin(angle), cos(angle), 0}, 1 / sqrt(radius));
    }
    bodies[0].speed = scale(momentum(), -1);
    double before = energy(), start = bodies[1].place.x;
    for (int i = 0; i < STEPS; i++)
        step(0.005);
    double after = energy(), end = bodies[1].place.x;
    int right = fabs(after / before - 1) < 1e-6 && dot(momentum(), momentum()) < 1e-24 && fabs(end - start) > 0.01;
    /* The method is symmetric in time, so it must find its way back. */
    for (int i = 0; i < STEPS; i++)
        step(-0.005);
    printf("nbody %.4e %.3f\n", after, end);
    return !(right && fabs(bodies[1].place.x - start) < 1e-8);
}
